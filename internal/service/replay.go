package service

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/store"
)

const (
	replayPage   = 200
	resetsAtOnce = 8
	// resetWait keeps receivers from mistaking the old run for the outcome of the replay.
	resetWait = 10 * time.Second
)

// A ReplayRequest asks to replay one page of the events that match a filter.
type ReplayRequest struct {
	store.EventFilter
	DryRun bool `json:"dry_run,omitempty"`
	// Confirm overrides the brake.
	Confirm bool `json:"confirm,omitempty"`
}

// A ReplayReport says what a replay covers, and what it is expected to change.
type ReplayReport struct {
	Events int `json:"events"`
	// Undecodable counts the events that will fail again.
	Undecodable int                  `json:"undecodable"`
	Changes     []store.AccessChange `json:"changes"`
	// Brake is set in a dry run that would need confirming.
	Brake string `json:"brake,omitempty"`
	Next  string `json:"next,omitempty"`
}

// Replayed is an event whose replay has begun or, in a dry run, what that would change.
type Replayed struct {
	store.Event
	Changes []store.AccessChange `json:"changes,omitempty"`
}

// Replay runs an event again, with today's code and settings. It repeats no effect.
func (s *Service) Replay(ctx context.Context, actor Actor, id string, dryRun bool) (Replayed, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return Replayed{}, err
	}
	event, err := s.Store.Event(ctx, id)
	if err != nil {
		return Replayed{}, err
	}
	if dryRun {
		report, err := s.preview(ctx, []store.Event{event})
		if err == nil && report.Undecodable > 0 {
			err = apperror.New(apperror.Conflict, "the event still cannot be decoded, so a replay would fail it again")
		}
		return Replayed{event, report.Changes}, err
	}
	if err := s.rerun(ctx, event); err != nil {
		return Replayed{}, err
	}
	event.Status, event.Error = store.Pending, ""
	return Replayed{Event: event}, s.audit(ctx, actor, store.AuditEntry{Action: "replay", Target: id})
}

// ReplayAll replays one page of matching events. The caller goes on from Next.
func (s *Service) ReplayAll(ctx context.Context, actor Actor, req ReplayRequest) (ReplayReport, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return ReplayReport{}, err
	}
	page, err := s.Events(ctx, actor, req.EventFilter, Window{After: req.After, Limit: replayPage})
	if err != nil {
		return ReplayReport{}, err
	}
	report, err := s.preview(ctx, page.Items)
	if report.Next = page.Next; err != nil || req.DryRun || report.Events == 0 {
		return report, err
	}
	if report.Brake != "" && !req.Confirm {
		return report, apperror.New(apperror.Conflict, "%s", report.Brake)
	}
	var resets errgroup.Group
	resets.SetLimit(resetsAtOnce)
	for _, event := range page.Items {
		resets.Go(func() error { return s.rerun(ctx, event) })
	}
	entry := store.AuditEntry{Action: "replay many", Detail: fmt.Sprintf("%d events, from %s back to %s", report.Events, page.Items[0].ID, page.Items[report.Events-1].ID)}
	if err := resets.Wait(); err != nil {
		entry.Detail += ", in part"
		_ = s.audit(ctx, actor, entry) // The reset's error is the one to report.
		return report, err
	}
	return report, s.audit(ctx, actor, entry)
}

// preview does what the events' steps would do to access, and rolls it back.
func (s *Service) preview(ctx context.Context, events []store.Event) (ReplayReport, error) {
	report := ReplayReport{Events: len(events), Changes: []store.AccessChange{}}
	change := store.Change{Cause: store.CauseEvent, DryRun: true}
	for _, event := range events {
		body, err := s.Store.Body(ctx, event.ID)
		if err != nil {
			return report, err
		}
		if body.Raw == nil {
			change.Origins = append(change.Origins, event.ID)
			continue
		}
		statement, failure := body.Decode(s.Providers)
		if failure != nil {
			report.Undecodable++
			continue
		}
		found, err := s.Finder.FindIn(ctx, statement.Provider, statement.Facts)
		if err != nil {
			return report, err
		}
		change.Statements, change.Found = append(change.Statements, statement), append(change.Found, found...)
	}
	result, err := s.Store.Apply(ctx, change)
	if brake := s.Repairer.Brake(result.CutShort(), len(result.Purchases)); brake != nil {
		report.Brake = brake.Error()
	}
	report.Changes = append(report.Changes, result.Changes...)
	return report, err
}

func (s *Service) rerun(ctx context.Context, event store.Event) error {
	if err := s.Temporal.Ready(); err != nil {
		return err
	}
	if err := s.Store.Requeue(ctx, event.ID, resetWait); err != nil {
		return err
	}
	// A token's name may be a person's, so the audit log has it and Temporal does not.
	due := store.DueEvent{ID: event.ID, Provider: event.Provider, Type: event.Type, ReceivedAt: event.ReceivedAt}
	return s.Temporal.Rerun(ctx, due, "replayed through entitled; its audit log says by whom")
}
