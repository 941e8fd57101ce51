package cli

import (
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"

	"github.com/entitled-go/entitled/internal/apitypes"
	"github.com/entitled-go/entitled/internal/client"
	"github.com/entitled-go/entitled/internal/csvfile"
	"github.com/entitled-go/entitled/internal/provider/registry"
)

// inBatches reads a whole file once, so that a bad row stops the work before it
// begins, and then again to hand its rows over. Memory stays flat.
func inBatches[Row any](s *session, path, label string, size int, parse func(io.Reader) iter.Seq2[Row, error], handle func([]Row) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var total int64
	for _, err := range parse(file) {
		if total++; err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return fmt.Errorf("%s must be a regular file, since it is read twice: %w", path, err)
	}
	bar := s.progress(label, total)
	defer bar.end()
	var batch []Row
	for row, err := range parse(file) {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if batch, total = append(batch, row), total-1; len(batch) < size && total > 0 {
			continue
		}
		if err := handle(batch); err != nil {
			return err
		}
		bar.add(len(batch))
		batch = nil
	}
	return nil
}

type importCmd struct {
	File string `arg:"" help:"A column of subjects, and one of IDs for each provider to link."`
}

type imported struct {
	apitypes.ImportReport
	Links int `json:"links"`
}

func (c importCmd) Run(s *session) error {
	var all imported
	parse := func(r io.Reader) iter.Seq2[csvfile.Subject, error] { return csvfile.Subjects(r, registry.Names()) }
	err := inBatches(s, c.File, "Importing", apitypes.RegistrationsMax, parse, func(rows []csvfile.Subject) error {
		var body apitypes.ImportRequest
		for _, row := range rows {
			r := apitypes.Registration{ID: row.ID}
			for _, link := range row.Links {
				r.Links, all.Links = append(r.Links, apitypes.Link(link)), all.Links+1
			}
			body.Subjects = append(body.Subjects, r)
		}
		report, err := client.Do[apitypes.ImportReport](s, s.api, http.MethodPost, "/subjects", body)
		if err != nil {
			return fmt.Errorf("%w. Nothing from line %d on was imported; importing the file again is safe", err, rows[0].Line)
		}
		all.Registered, all.Erased, all.Changed = all.Registered+report.Registered, all.Erased+report.Erased, all.Changed+report.Changed
		return nil
	})
	if err != nil {
		return err
	}
	return show(s, all, func(r imported) {
		s.say("Registered %d subjects with %d links: %d changes of access. Left out %d who were erased.", r.Registered, r.Links, r.Changed, r.Erased)
	})
}
