package apitypes

import "time"

// A Token is a named credential for the API. Only its hash is stored.
type Token struct {
	Name      string     `json:"name"`
	Scopes    []string   `json:"scopes"`
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at"`
}

// A TokenRequest asks for a named token.
type TokenRequest struct {
	Name   string   `json:"name"`
	Scopes []string `json:"scopes"`
}

// A NewToken holds the secret, which is shown this once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// A Key is an encryption key, with how many values it protects.
type Key struct {
	ID       string `json:"id"`
	Encrypts bool   `json:"encrypts"`
	Values   int64  `json:"values"`
}

// An AuditEntry is one operator's action. Erasure blanks its Subject and Detail.
type AuditEntry struct {
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	Action  string    `json:"action"`
	Subject string    `json:"subject_id,omitempty"`
	Target  string    `json:"target,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}
