package settle

import (
	"maps"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/billing"
	"github.com/entitled-go/entitled/internal/pg"
)

// A Product is a provider's product or price, as the catalogue knows it.
type Product struct{ Provider, ID string }

// dependencies are what the rules looked up while they worked a purchase out. They are stored
// with it, so that a registration or a catalogue edit knows exactly what to work out again.
type dependencies struct {
	ids      map[billing.ID]bool
	products map[Product]bool
}

func newDependencies() dependencies {
	return dependencies{ids: map[billing.ID]bool{}, products: map[Product]bool{}}
}

func (d dependencies) add(more dependencies) {
	maps.Copy(d.ids, more.ids)
	maps.Copy(d.products, more.products)
}

// The columns dependencies.needs and purchases.consulted hold both kinds as text: an ID as
// its key, which has no space, and a product as "<provider> <product>". Only this file knows that.

// StoredKey is the product as the table dependencies holds it.
func (p Product) StoredKey() string { return p.Provider + " " + p.ID }

// encode gives the stored form, sorted.
func (d dependencies) encode() []string {
	keys := pg.Texts(slices.Collect(maps.Keys(d.ids)))
	for product := range d.products {
		keys = append(keys, product.StoredKey())
	}
	slices.Sort(keys)
	return keys
}

func decodeDependencies(keys []string) dependencies {
	d := newDependencies()
	for _, key := range keys {
		if provider, id, isProduct := strings.Cut(key, " "); isProduct {
			d.products[Product{provider, id}] = true
		} else {
			d.ids[billing.ID(key)] = true
		}
	}
	return d
}
