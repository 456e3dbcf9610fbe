package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
)

// GetSkill returns the entry of one skill, listed or not.
const GetSkill = "skills/get"

// ReadShown completes a listing with the skills that it only points to, and replaces its
// skills' files and app pages. What the server refuses is left out, since no host gets it
// either. After an error the listing holds what was read before.
func (c *Conn) ReadShown(ctx context.Context, listed *record.Catalog) error {
	r := &shownReader{Conn: c, listed: listed, quota: catalog.NewQuota(c.limits.Tools), asked: map[string]bool{}, room: c.limits.MessageBytes}
	listed.SkillFiles, listed.AppPages = nil, nil
	if err := r.read(ctx, record.AppPages); err != nil || !catalog.Declared(c.Server.Capabilities, record.Skills) {
		return err
	}
	// One skill's files may point to another.
	for before := -1; len(r.asked) > before; {
		before = len(r.asked)
		if err := r.read(ctx, record.SkillFiles); err != nil {
			return err
		}
		for _, uri := range catalog.UnlistedSkills(listed) {
			result, err := r.ask(ctx, GetSkill, uri)
			if skill := result.Get("skill"); skill.Kind() == record.Object {
				err = r.keep(record.Skills, skill.Compact())
			}
			if err != nil {
				return fmt.Errorf("cannot get every skill: %w", err)
			}
		}
	}
	return nil
}

type shownReader struct {
	*Conn
	listed *record.Catalog
	quota  *catalog.Quota
	asked  map[string]bool
	// room is what is left for the entries, in bytes.
	room int64
}

func (r *shownReader) read(ctx context.Context, section record.Section) error {
	for _, uri := range catalog.Readable(r.listed, section) {
		result, err := r.ask(ctx, record.ReadResource, uri)
		if err == nil {
			err = r.keep(section, catalog.Contents(section, uri, result)...)
		}
		if err != nil {
			return fmt.Errorf("cannot read every %s: %w", catalog.Noun(section), err)
		}
	}
	return nil
}

// ask returns no result for a refusal, or for a request that has been made before.
func (r *shownReader) ask(ctx context.Context, method, uri string) (record.JSON, error) {
	if r.asked[method+uri] {
		return "", nil
	}
	if r.asked[method+uri] = true; len(r.asked) > r.limits.Tools {
		return "", limit.Exceeded(limit.ToolsFlag, "there are more than the limit of %d", r.limits.Tools)
	}
	response, err := r.Ask(ctx, method, record.JSON("{}").With("uri", record.Quote(uri)))
	if errors.Is(err, ErrRefused) {
		return "", nil
	}
	return response.Result(), err
}

func (r *shownReader) keep(section record.Section, entries ...record.JSON) error {
	for _, entry := range entries {
		if r.room -= int64(len(entry)); r.room < 0 {
			return limit.Exceeded(limit.MessageFlag, "together they are larger than the limit of %s", limit.Size(r.limits.MessageBytes))
		}
		if err := r.quota.Take(section, entry); err != nil {
			return err
		}
		*r.listed.List(section) = append(*r.listed.List(section), entry)
	}
	return nil
}
