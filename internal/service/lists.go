package service

import (
	"context"
	"math"
	"strconv"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/store"
)

// numbered pages a list whose cursor is a row number, which starts at first.
func numbered[T any](w Window, first int64, read func(from int64) ([]T, error), number func(T) int64) (Page[T], error) {
	if w.After != "" {
		var err error
		if first, err = strconv.ParseInt(w.After, 10, 64); err != nil {
			return Page[T]{}, apperror.New(apperror.Invalid, "after must be the next value of an earlier page")
		}
	}
	items, err := read(first)
	return paged(items, err, w, func(item T) string { return strconv.FormatInt(number(item), 10) })
}

// Analytics lists business events, of one subject or of all.
func (s *Service) Analytics(ctx context.Context, actor Actor, subject string, w Window) (Page[store.AnalyticsEvent], error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return Page[store.AnalyticsEvent]{}, err
	}
	return numbered(w, 0, func(from int64) ([]store.AnalyticsEvent, error) {
		return s.Store.Analytics(ctx, subject, from, w.Limit)
	},
		func(e store.AnalyticsEvent) int64 { return e.Cursor })
}

// Corrections lists what reads of the providers changed.
func (s *Service) Corrections(ctx context.Context, actor Actor, w Window) (Page[store.LogEntry], error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return Page[store.LogEntry]{}, err
	}
	return numbered(w, math.MaxInt64, func(from int64) ([]store.LogEntry, error) { return s.Store.Corrections(ctx, from, w.Limit) },
		func(e store.LogEntry) int64 { return e.Cursor })
}

// AuditLog lists operators' actions, on one subject or on all.
func (s *Service) AuditLog(ctx context.Context, actor Actor, subject string, w Window) (Page[store.AuditEntry], error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return Page[store.AuditEntry]{}, err
	}
	return numbered(w, math.MaxInt64, func(from int64) ([]store.AuditEntry, error) { return s.Store.AuditLog(ctx, subject, from, w.Limit) },
		func(e store.AuditEntry) int64 { return e.Cursor })
}

// Changes reads the feed. Its Next is always set, to poll from.
func (s *Service) Changes(ctx context.Context, actor Actor, w Window) (Page[store.Notification], error) {
	if err := actor.Require(ScopeApplication); err != nil {
		return Page[store.Notification]{}, err
	}
	var position int64
	page, err := numbered(w, 0, func(from int64) ([]store.Notification, error) {
		position = from
		return s.Store.Changes(ctx, from, w.Limit)
	}, func(n store.Notification) int64 { return n.Item })
	if n := len(page.Items); n > 0 {
		position = page.Items[n-1].Item
	}
	page.Next = strconv.FormatInt(position, 10)
	return page, err
}

// FailedDeliveries lists what was set aside for a destination.
func (s *Service) FailedDeliveries(ctx context.Context, actor Actor, destination string, w Window) (Page[store.FailedDelivery], error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return Page[store.FailedDelivery]{}, err
	}
	return numbered(w, 0, func(from int64) ([]store.FailedDelivery, error) {
		return s.Store.FailedDeliveries(ctx, destination, from, w.Limit)
	}, func(d store.FailedDelivery) int64 { return d.Item })
}

// Purchases lists one of the queues that need attention.
func (s *Service) Purchases(ctx context.Context, actor Actor, queue store.Queue, w Window) (Page[store.Purchase], error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return Page[store.Purchase]{}, err
	}
	items, err := s.Store.Purchases(ctx, queue, w.After, w.Limit)
	return paged(items, err, w, func(p store.Purchase) string { return p.Key })
}
