package service

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/inbox"
	"github.com/entitled-go/entitled/internal/settle"
)

const (
	replayPage   = 200
	resetsAtOnce = 8
	// resetWait keeps receivers from mistaking the old run for the outcome of the replay.
	resetWait = 10 * time.Second
)

// Replay runs an event again, with today's code and settings. It repeats no effect.
func (s *Service) Replay(ctx context.Context, actor Actor, id string, dryRun bool) (apitypes.Replayed, error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return apitypes.Replayed{}, err
	}
	event, err := s.Queries.Event(ctx, id)
	if err != nil {
		return apitypes.Replayed{}, err
	}
	if dryRun {
		report, err := s.preview(ctx, []apitypes.Event{event})
		if err == nil && report.Undecodable > 0 {
			err = apperror.New(apperror.Conflict, "the event still cannot be decoded, so a replay would fail it again")
		}
		return apitypes.Replayed{Event: event, Changes: report.Changes}, err
	}
	if err := s.rerun(ctx, event); err != nil {
		return apitypes.Replayed{}, err
	}
	event.Status, event.Error = apitypes.Pending, ""
	return apitypes.Replayed{Event: event}, s.audit(ctx, actor, apitypes.AuditEntry{Action: "replay", Target: id})
}

// ReplayAll replays one page of matching events. The caller goes on from Next.
func (s *Service) ReplayAll(ctx context.Context, actor Actor, req apitypes.ReplayRequest) (apitypes.ReplayReport, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return apitypes.ReplayReport{}, err
	}
	page, err := s.Events(ctx, actor, req.EventFilter, Window{After: req.After, Limit: replayPage})
	if err != nil {
		return apitypes.ReplayReport{}, err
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
	entry := apitypes.AuditEntry{Action: "replay many", Detail: fmt.Sprintf("%d events, from %s back to %s", report.Events, page.Items[0].ID, page.Items[report.Events-1].ID)}
	if err := resets.Wait(); err != nil {
		entry.Detail += ", in part"
		_ = s.audit(ctx, actor, entry) // The reset's error is the one to report.
		return report, err
	}
	return report, s.audit(ctx, actor, entry)
}

// preview does what the events' steps would do to access, and rolls it back.
func (s *Service) preview(ctx context.Context, events []apitypes.Event) (apitypes.ReplayReport, error) {
	report := apitypes.ReplayReport{Events: len(events), Changes: []billing.AccessChange{}}
	command := settle.AddFacts{Cause: billing.CauseEvent}
	for _, event := range events {
		body, err := s.Inbox.Body(ctx, event.ID)
		if err != nil {
			return report, err
		}
		if body.Raw == nil {
			command.Saved = append(command.Saved, event.ID)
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
		command.Statements, command.Found = append(command.Statements, statement), append(command.Found, found...)
	}
	result, err := s.Writer.DryRun(ctx, command)
	if brake := s.Repairer.Brake(result.CutShort(), len(result.Purchases)); brake != nil {
		report.Brake = brake.Error()
	}
	report.Changes = append(report.Changes, result.Changes...)
	return report, err
}

func (s *Service) rerun(ctx context.Context, event apitypes.Event) error {
	if err := s.Temporal.Ready(); err != nil {
		return err
	}
	if err := s.Inbox.Requeue(ctx, event.ID, resetWait); err != nil {
		return err
	}
	// A token's name may be a person's, so the audit log has it and Temporal does not.
	due := inbox.DueEvent{ID: event.ID, Provider: event.Provider, Type: event.Type, ReceivedAt: event.ReceivedAt}
	return s.Temporal.Rerun(ctx, due, "replayed through entitled; its audit log says by whom")
}
