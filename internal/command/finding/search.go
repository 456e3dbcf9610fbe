package finding

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/evidence/tracker"
	"github.com/mcpwitness/mcpwitness/internal/evidence/triage"
)

// Search says where to look for an earlier report of a finding.
type Search struct {
	// Lists are exported files, and Repository is OWNER/NAME on GitHub.
	Lists      []string
	Repository string
	GitHub     tracker.GitHub
	// Terms, if set, are looked for in place of the claim's words.
	Terms []string
}

// HasPlace reports whether there is anywhere to look.
func (s *Search) HasPlace() bool { return s.Repository != "" || len(s.Lists) > 0 }

// Run compares every issue with each finding, on this machine. maxBytes bounds a list.
func (s *Search) Run(ctx context.Context, maxBytes int64, findings ...*triage.Finding) (results []*triage.Searched, err error) {
	matchers := make([]*triage.Matcher, len(findings))
	for index, finding := range findings {
		if matchers[index], err = triage.NewMatcher(finding, s.Terms); err != nil {
			return nil, err
		}
	}
	compare := func(item tracker.Item) {
		for _, matcher := range matchers {
			matcher.Add(item)
		}
	}
	var places []string
	for _, path := range s.Lists {
		text, err := files.Read(path, maxBytes)
		if err != nil {
			return nil, err
		}
		if err := tracker.ReadList(text, compare); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		places = append(places, filepath.Base(path))
	}
	if s.Repository != "" {
		repository, err := tracker.Repository(s.Repository)
		if err != nil {
			return nil, err
		}
		if err := s.GitHub.List(ctx, repository, compare); err != nil {
			return nil, err
		}
		places = append(places, repository)
	}
	for _, matcher := range matchers {
		results = append(results, matcher.Result(strings.Join(places, ", ")))
	}
	return results, nil
}
