package service

import (
	"context"
	"fmt"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
)

// rotationTime bounds one request's share of a rotation.
const rotationTime = 2 * time.Second

// Keys lists the encryption keys, with how much each protects.
func (s *Service) Keys(ctx context.Context, actor Actor) ([]apitypes.Key, error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return nil, err
	}
	var keys []apitypes.Key
	for i, id := range s.DB.Keys.IDs() {
		values, err := s.DB.CountSealed(ctx, id)
		if err != nil {
			return nil, err
		}
		keys = append(keys, apitypes.Key{ID: id, Encrypts: i == 0, Values: values})
	}
	return keys, nil
}

// RotateKeys re-encrypts under the first key for a short while.
func (s *Service) RotateKeys(ctx context.Context, actor Actor) (done apitypes.Count, err error) {
	if err := actor.Require(ScopeAdmin); err != nil {
		return done, err
	}
	for end, moved := time.Now().Add(rotationTime), 1; moved > 0 && time.Now().Before(end); done.Count += moved {
		if moved, err = s.DB.Reencrypt(ctx); err != nil {
			return done, err
		}
	}
	return done, s.audit(ctx, actor, apitypes.AuditEntry{Action: "rotate keys", Detail: fmt.Sprintf("%d values", done.Count)})
}
