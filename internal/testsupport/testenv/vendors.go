package testenv

import (
	"github.com/entitled-go/entitled/internal/testsupport/fake"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakeapple"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakegoogle"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakepaddle"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakerevenuecat"
	"github.com/entitled-go/entitled/internal/testsupport/fake/fakestripe"
)

// AllVendors starts a fake of every provider, until the test ends.
func AllVendors(t T) []fake.Vendor {
	revenueCat, stripe, apple, google, paddle := fakerevenuecat.New(), fakestripe.New(), fakeapple.New(), fakegoogle.New(), fakepaddle.New()
	for _, stop := range []func(){revenueCat.API().Close, stripe.Close, apple.Close, google.Close, paddle.Close} {
		t.Cleanup(stop)
	}
	return []fake.Vendor{revenueCat, stripe, apple, google, paddle}
}
