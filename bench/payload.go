package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
	"github.com/entitled-go/entitled/internal/testsupport/testenv"
)

// capturedBytes is the size of a real subscription event.
const capturedBytes = 4900

// A shop makes Stripe events that each start a new user's subscription.
type shop struct {
	*fakestripe.Vendor
	template []byte
	made     atomic.Int64
}

const mark = "@@@@@@@@"

// newShop makes the event a live one, current and naming a user, so that it takes our whole path to access.
func newShop(t testenv.T) *shop {
	s := &shop{Vendor: fakestripe.New()}
	t.Cleanup(s.Close)
	own := fakestripe.NewSubscription("1", "", time.Now(), time.Now().Add(30*fake.Day))
	own.Legacy = true
	body := own.Created(time.Now()).Body
	body = append(body, bytes.Repeat([]byte(" "), max(capturedBytes-len(body), 0))...)
	if *eventFile != "" {
		var err error
		body, err = os.ReadFile(*eventFile)
		require.NoError(t, err)
	}
	for _, path := range []string{"id", "data.object.id", "data.object.customer", "data.object.items.data.0.id"} {
		id := gjson.GetBytes(body, path).Str
		prefix, _, _ := strings.Cut(id, "_")
		body = bytes.ReplaceAll(body, []byte(`"`+id+`"`), []byte(`"`+prefix+"_"+mark+`"`))
	}
	body = bytes.ReplaceAll(body, []byte(gjson.GetBytes(body, "data.object.items.data.0.price.product").Str), []byte(fake.Product))
	for pattern, value := range map[string]string{
		`"livemode":\s*false`: `"livemode":true`, `"metadata":\s*\{\s*\}`: `"metadata":{"user_id":"user` + mark + `"}`,
		`"current_period_end":\s*\d+`: fmt.Sprint(`"current_period_end":`, time.Now().Add(30*fake.Day).Unix()),
	} {
		body = regexp.MustCompile(pattern).ReplaceAllLiteral(body, []byte(value))
	}
	s.template = body
	return s
}

// next gives an event and its user.
func (s *shop) next() (fake.Event, string) {
	id := fmt.Sprintf("%08d", s.made.Add(1))
	return fake.Event{ID: "evt_" + id, Body: bytes.ReplaceAll(s.template, []byte(mark), []byte(id))}, "user" + id
}

func (s *shop) events(n int) []fake.Event {
	events := make([]fake.Event, n)
	for i := range events {
		events[i], _ = s.next()
	}
	return events
}
