// Package tracker reads a project's issues and pull requests, from GitHub or from
// an exported list. It only ever reads.
package tracker

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/record"
)

// Item is an issue or a pull request.
type Item struct {
	Number int
	// Key is its name in a tracker such as Jira.
	Key                     string
	Title, Body, URL, State string
	Pull                    bool
}

// newItem builds an item from fields as GitHub, its CLI, GitLab or a spreadsheet
// names them. field takes a name in lower case, with no space or underscore.
func newItem(field func(name string) string) Item {
	item := Item{
		Key:   cmp.Or(field("issuekey"), field("key")),
		Title: cmp.Or(field("title"), field("summary")),
		Body:  cmp.Or(field("body"), field("description")),
		URL:   cmp.Or(field("htmlurl"), field("weburl"), field("url"), field("link")),
		State: strings.ToLower(cmp.Or(field("state"), field("status"))),
	}
	number := strings.TrimPrefix(cmp.Or(field("number"), field("iid"), field("issueid")), "#")
	item.Number, _ = strconv.Atoi(strings.TrimSuffix(number, ".0")) // an item need have none
	item.Pull = field("pullrequest") != "" || field("ispullrequest") == "true" || strings.Contains(item.URL, "/pull/") || strings.Contains(item.URL, "/merge_requests/")
	return item
}

func fieldName(name string) string {
	return strings.ToLower(strings.NewReplacer("_", "", " ", "").Replace(strings.TrimSpace(name)))
}

// ReadList passes on each item of an export: JSON (arrays, pages of them, search
// results or one object a line) or CSV with a header.
func ReadList(text string, visit func(Item)) error {
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "":
		return errors.New("the file is empty; a project with no issues is exported as []")
	case trimmed[0] == '[' || trimmed[0] == '{':
		return readJSON(text, visit)
	}
	return readCSV(text, visit)
}

func readJSON(text string, visit func(Item)) error {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return nil
		}
		offset := decoder.InputOffset() - int64(len(value))
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			offset, err = syntax.ByteOffset, fmt.Errorf("not valid JSON: %w", syntax.Err)
		} else if err == nil {
			err = visitJSON(record.JSON(value), 0, visit)
		}
		if err != nil {
			line, _ := files.Position(text, int(offset))
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func visitJSON(value record.JSON, depth int, visit func(Item)) error {
	const deepest = 3
	if value.Kind() == record.Array && depth < deepest {
		for _, element := range value.Elements() {
			if err := visitJSON(element, depth+1, visit); err != nil {
				return err
			}
		}
		return nil
	}
	fields := map[string]string{}
	for name, member := range value.Members() {
		switch member.Kind() {
		case record.String:
			fields[fieldName(name)] = member.Text()
		case record.Null:
		default:
			fields[fieldName(name)] = string(member)
		}
	}
	if item := newItem(func(name string) string { return fields[name] }); item.Title != "" || item.Body != "" {
		visit(item)
		return nil
	}
	if list := cmp.Or(value.Get("items"), value.Get("issues")); list.Kind() == record.Array && depth < deepest {
		return visitJSON(list, depth+1, visit)
	}
	return errors.New(`an entry has no "title"; export with: gh issue list --state all --limit 100000 --json number,title,body,url,state`)
}

// readCSV finds the header, which may follow a spreadsheet's title rows, and with
// it the separator.
func readCSV(text string, visit func(Item)) error {
	const titleRows = 20
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord = separator, -1
		for range titleRows {
			header, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			for index := range header {
				header[index] = fieldName(header[index])
			}
			if slices.Contains(header, "title") || len(header) > 1 && slices.Contains(header, "summary") {
				return readRows(reader, header, visit)
			}
		}
	}
	return errors.New(`it is neither JSON nor CSV with a "title" column`)
}

func readRows(reader *csv.Reader, header []string, visit func(Item)) error {
	// An export that went wrong often has its header still.
	atEnd := errors.New("it has a header and no issues; a project with no issues is exported as []")
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return atEnd
		} else if err != nil {
			return err
		}
		item := newItem(func(name string) string {
			if index := slices.Index(header, name); index >= 0 && index < len(row) {
				return strings.TrimSpace(row[index])
			}
			return ""
		})
		if item.Title != "" || item.Body != "" {
			visit(item)
			atEnd = nil
		}
	}
}
