package csvfile

import (
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/entitled-go/entitled/internal/billing"
)

// A Link is a provider's name for a subject.
type Link struct{ Provider, ID string }

// A Subject is one row of an import. A subject may have several rows.
type Subject struct {
	Line  int
	ID    string
	Links []Link
}

var (
	subjectNames    = []string{"subject", "subjectid", "userid", "appuserid", "user", "uid", "id"}
	providerNames   = []string{"provider"}
	providerIDNames = []string{"providerid", "providercustomerid", "customerid", "externalid"}
	// linkSuffixes follow a provider's name. Others, as in stripe_subscription_id, are not a customer.
	linkSuffixes = []string{"", "id", "customer", "customerid", "userid", "appuserid", "accountid", "accounttoken", "appaccounttoken"}
)

func linkNames(providers ...string) (names []string) {
	for _, provider := range providers {
		for _, suffix := range linkSuffixes {
			names = append(names, fold(provider)+suffix)
		}
	}
	return names
}

// Subjects reads a column of subjects, and their links: from the columns provider
// and provider_id, or from columns named after providers, such as stripe or
// stripe_customer_id. Other columns are ignored.
func Subjects(r io.Reader, providers []string) iter.Seq2[Subject, error] {
	v := vocabulary{
		key: subjectNames, others: slices.Concat(providerNames, providerIDNames, linkNames(providers...)),
		example: "subject,provider,provider_id",
	}
	return stream(r, v, func(header row) (func(row) (Subject, error), error) {
		columns, err := findSubjectColumns(header, providers)
		return columns.parse, err
	})
}

type subjectColumns struct {
	providers []string
	subject   int
	provider  int
	links     []linkColumn
}

type linkColumn struct {
	place int
	// provider is empty where each row names its own.
	provider string
}

func findSubjectColumns(header row, providers []string) (c subjectColumns, err error) {
	c.providers = providers
	if c.subject, err = header.column("subject", subjectNames); err != nil {
		return c, err
	}
	if c.provider, err = header.column("provider", providerNames); err != nil {
		return c, err
	}
	for _, provider := range providers {
		for _, place := range header.columns(linkNames(provider)) {
			c.links = append(c.links, linkColumn{place, provider})
		}
	}
	// Half of the pair would import every subject and drop every link.
	if c.provider < 0 {
		if places := header.columns(providerIDNames); len(places) > 0 && len(c.links) == 0 {
			return c, header.problem(header.cells[places[0]], "does not say whose ID it is: add a provider column, name it like stripe_customer_id, or delete it")
		}
		return c, nil
	}
	place, err := header.column("provider_id", providerIDNames)
	switch {
	case err != nil:
		return c, err
	case place >= 0:
		c.links = append(c.links, linkColumn{place: place})
	case len(c.links) == 0:
		return c, header.problem(header.cells[c.provider], "has no provider_id column beside it: add one, or delete this column")
	}
	return c, nil
}

func (c subjectColumns) parse(r row) (Subject, error) {
	id, err := r.id(c.subject, billing.ID.CheckSubject)
	if err != nil {
		return Subject{}, err
	}
	subject := Subject{Line: r.line, ID: id}
	for _, column := range c.links {
		if isBlank(r.cell(column.place)) {
			continue
		}
		link := Link{Provider: column.provider}
		if link.ID, err = r.id(column.place, billing.ID.CheckText); err != nil {
			return Subject{}, err
		}
		if link.Provider == "" {
			name := r.cell(c.provider)
			i := slices.IndexFunc(c.providers, func(p string) bool { return fold(p) == fold(name) })
			if i < 0 {
				return Subject{}, r.problem(name, "is not a provider: write one of "+strings.Join(c.providers, ", "))
			}
			link.Provider = c.providers[i]
		}
		if !slices.Contains(subject.Links, link) {
			subject.Links = append(subject.Links, link)
		}
	}
	return subject, nil
}
