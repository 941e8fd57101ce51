package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/apperror"
)

const (
	// cataloguePatience is how long an edit applies itself before workers take over.
	cataloguePatience = 5 * time.Second
	entitlementsMax   = 100
	daysMax           = 36500
)

// Catalogue lists the products.
func (s *Service) Catalogue(ctx context.Context, actor Actor) (c apitypes.Catalogue, err error) {
	if err := actor.Require(ScopeSupport); err != nil {
		return c, err
	}
	if c.Products, err = s.Queries.Products(ctx); err == nil {
		c.Unmapped, err = s.Queries.Unmapped(ctx)
	}
	return c, err
}

// SetProduct maps a product, or with nil entitlements unmaps it. Existing purchases follow.
func (s *Service) SetProduct(ctx context.Context, actor Actor, p apitypes.Product, confirm bool) (apitypes.CatalogueEdit, error) {
	if err := s.checkProduct(actor, p); err != nil {
		return apitypes.CatalogueEdit{}, err
	}
	slices.Sort(p.Entitlements)
	p.Entitlements = slices.Compact(p.Entitlements)
	if !confirm {
		preview, err := s.Recomputer.PreviewProduct(ctx, p)
		if err == nil {
			err = s.Repairer.Brake(preview.CutShort(), len(preview.Purchases))
		}
		if err != nil {
			return apitypes.CatalogueEdit{}, err
		}
	}
	applied, err := s.Recomputer.SetProduct(ctx, p, cataloguePatience)
	if err != nil {
		return apitypes.CatalogueEdit{}, err
	}
	entry := apitypes.AuditEntry{Action: "map product", Target: p.Provider + " " + p.Product, Detail: strings.Join(p.Entitlements, ", ")}
	if p.Entitlements == nil {
		entry.Action, p.Entitlements = "unmap product", []string{}
	}
	return apitypes.CatalogueEdit{Product: p, Applied: applied}, s.audit(ctx, actor, entry)
}

func (s *Service) checkProduct(actor Actor, p apitypes.Product) error {
	if err := actor.Require(ScopeAdmin); err != nil {
		return err
	}
	if err := s.checkProvider(p.Provider); err != nil {
		return err
	}
	if len(p.Entitlements) > entitlementsMax {
		return apperror.New(apperror.Invalid, "a product may give at most %d entitlements", entitlementsMax)
	}
	if p.Days < 0 || p.Days > daysMax {
		return apperror.New(apperror.Invalid, "days must be from 1 to %d", daysMax)
	}
	for _, name := range p.Entitlements {
		if err := checkName("entitlement", name); err != nil {
			return err
		}
	}
	return checkName("product", p.Product)
}
