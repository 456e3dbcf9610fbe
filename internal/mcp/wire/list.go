package wire

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// ListMethod returns the method that lists a section.
func ListMethod(section record.Section) string {
	if section == record.ResourceTemplates {
		return "resources/templates/list"
	}
	return string(section) + "/list"
}

// List returns a section's entries from every page. With an error it returns
// those of the pages before it.
func (c *Conn) List(ctx context.Context, section record.Section) ([]record.JSON, error) {
	var entries []record.JSON
	quota := catalog.NewQuota(c.limits.Tools)
	ask := func(cursor record.JSON) (record.JSON, error) { return c.page(ctx, section, cursor) }
	for result, err := range Pages(section, c.limits, ask) {
		if err != nil {
			return entries, err
		}
		for entry := range catalog.Listed(result, section) {
			if err := quota.Take(section, entry); err != nil {
				return entries, fmt.Errorf("the server's catalog is too large: %w", err)
			}
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// Pages yields the result of each page of a list, which ask fetches. An error ends them.
//
// Many servers send "" for "no more", and some clients take it for a cursor. So it is
// followed, and from there a refusal or anything that repeats is the end.
func Pages(section record.Section, limits limit.Limits, ask func(cursor record.JSON) (record.JSON, error)) iter.Seq2[record.JSON, error] {
	const empty = `""`
	return func(yield func(record.JSON, error) bool) {
		method := ListMethod(section)
		var cursor record.JSON
		var earlier []record.JSON
		followed, size := map[record.JSON]bool{}, int64(0)
		for page := 1; ; page++ {
			result, err := ask(cursor)
			if cursor == empty && (errors.Is(err, ErrRefused) || err == nil && repeats(section, result, earlier)) {
				return
			}
			if size += int64(len(result)); err == nil && size > 2*limits.MessageBytes {
				err = limit.Exceeded(limit.MessageFlag, "the pages of %s add up to more than twice the limit of %s for one message", method, limit.Size(limits.MessageBytes))
			}
			if !yield(result, err) || err != nil {
				return
			}
			switch cursor = result.Get("nextCursor"); {
			case !cursor.Exists(), cursor.Kind() == record.Null, followed[cursor] && followed[empty]:
				return
			case followed[cursor]:
				yield("", fmt.Errorf("the pages of %s never end: page %d repeats an earlier cursor, so they would pass the limit of %d pages", method, page, limits.Pages))
				return
			case page >= limits.Pages && cursor != empty:
				yield("", limit.Exceeded(limit.PagesFlag, "%s goes on past the limit of %d pages", method, limits.Pages))
				return
			}
			followed[cursor], earlier = true, append(earlier, result)
		}
	}
}

// repeats reports whether a page has entries, and none that the earlier pages lack.
func repeats(section record.Section, page record.JSON, earlier []record.JSON) (repeated bool) {
	known := map[string]bool{}
	for _, result := range earlier {
		for entry := range catalog.Listed(result, section) {
			known[catalog.Lossless(entry)] = true
		}
	}
	for entry := range catalog.Listed(page, section) {
		if repeated = known[catalog.Lossless(entry)]; !repeated {
			break
		}
	}
	return repeated
}

func (c *Conn) page(ctx context.Context, section record.Section, cursor record.JSON) (record.JSON, error) {
	method := ListMethod(section)
	response, err := c.Ask(ctx, method, record.JSON("{}").With("cursor", cursor))
	if err != nil {
		return "", err
	}
	// Servers written in Go send null for an empty list.
	if kind := response.Result().Get(string(section)).Kind(); kind != record.Array && kind != record.Null {
		return "", &AnswerError{Method: method, Response: response}
	}
	return response.Result(), nil
}
