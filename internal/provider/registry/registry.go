// Package registry wires in every billing provider.
package registry

import (
	"errors"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/provider"
	"github.com/entitled-go/entitled/internal/provider/appstore"
	"github.com/entitled-go/entitled/internal/provider/googleplay"
	"github.com/entitled-go/entitled/internal/provider/paddle"
	"github.com/entitled-go/entitled/internal/provider/revenuecat"
	"github.com/entitled-go/entitled/internal/provider/stripe"
)

// Config holds each provider's settings under its prefix.
type Config struct {
	RevenueCat revenuecat.Config `envPrefix:"REVENUECAT_" section:"RevenueCat"`
	Stripe     stripe.Config     `envPrefix:"STRIPE_" section:"Stripe"`
	AppStore   appstore.Config   `envPrefix:"APP_STORE_" section:"App Store"`
	GooglePlay googleplay.Config `envPrefix:"GOOGLE_PLAY_" section:"Google Play"`
	Paddle     paddle.Config     `envPrefix:"PADDLE_" section:"Paddle"`
}

// New builds them all, configured or not.
func New(cfg Config, gate provider.Gate) (provider.Set, error) {
	var set provider.Set
	var failures []error
	add := func(p provider.Provider, err error) { set, failures = append(set, p), append(failures, err) }

	add(revenuecat.New(cfg.relay(), gate))
	add(stripe.New(cfg.Stripe, gate))
	add(appstore.New(cfg.AppStore, gate))
	add(googleplay.New(cfg.GooglePlay, gate))
	add(paddle.New(cfg.Paddle, gate))
	return set, errors.Join(failures...)
}

// Names lists the providers.
func Names() []string {
	set, _ := New(Config{}, nil) // Each can be built from no settings.
	return set.Names()
}

// relay gives each store's revenue one source where RevenueCat's report of a payment
// shares no ID with the store's own. Apple's and Google's do, and count once by that.
func (cfg Config) relay() revenuecat.Config {
	relay := cfg.RevenueCat
	if relay.SilentStores != nil {
		return relay
	}
	if len(cfg.Stripe.WebhookSecret) > 0 {
		relay.SilentStores = append(relay.SilentStores, billing.StoreStripe)
	}
	if len(cfg.Paddle.WebhookSecret) > 0 {
		relay.SilentStores = append(relay.SilentStores, billing.StorePaddle)
	}
	return relay
}
