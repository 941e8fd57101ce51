package apitypes

import "github.com/entitled-go/entitled/internal/billing"

// A Product maps a provider's product or price to entitlements.
type Product struct {
	Provider     string   `json:"provider"`
	Product      string   `json:"product"`
	Entitlements []string `json:"entitlements"`
	// Days, if set, is how long a one-time purchase of it lasts.
	Days int `json:"days,omitempty"`
}

// An UnmappedProduct has been bought, and gives nothing because the catalogue lacks it.
type UnmappedProduct struct {
	Provider  string `json:"provider"`
	Product   string `json:"product"`
	Purchases int    `json:"purchases"`
}

// A Catalogue is the mapped products, and those that have been bought and are not.
type Catalogue struct {
	Products []Product         `json:"products"`
	Unmapped []UnmappedProduct `json:"unmapped"`
}

// A MappingRequest is the body of a catalogue edit.
type MappingRequest struct {
	Entitlements []string `json:"entitlements"`
	Days         int      `json:"days,omitempty"`
}

// A CatalogueEdit is a product after an edit.
type CatalogueEdit struct {
	Product
	// Applied is false while existing purchases are still being worked out in the background.
	Applied bool `json:"applied"`
}

// An UpgradeStatus says how stored purchases are coming under this version's rules.
type UpgradeStatus struct {
	Running bool `json:"running"`
	// Brake says why the upgrade waits for an operator, if it does. Changes then lists what its next page would do.
	Brake   string                 `json:"brake,omitempty"`
	Changes []billing.AccessChange `json:"changes"`
}
