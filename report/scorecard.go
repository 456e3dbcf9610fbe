package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Scorecard grades a server on a fixed checklist. It has no part in the verdict.
type Scorecard struct {
	// Score is from 0 to 100: the weighted mean of the categories that were judged.
	Score int `json:"score"`
	// Grade is A, B, C, D or F. It is empty, and Score is 0, if the audit is
	// incomplete or no item could be judged.
	Grade string `json:"grade"`
	// Capped is set when a security finding holds the grade below the score's.
	Capped bool `json:"capped,omitempty"`
	// CappedBy is that finding's rule.
	CappedBy string `json:"cappedBy,omitempty"`
	// Partial is set when fewer than half the items were judged. The formats for people
	// then leave out a grade that is not capped.
	Partial    bool       `json:"partial"`
	Categories []Category `json:"categories"`
	Items      []Item     `json:"items"`
}

// Category is a group of a scorecard's items.
type Category struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Weight is the category's share of the total. The weights add up to 1.
	Weight float64 `json:"weight"`
	// Score is the percentage of the judged items' points that were won. It is
	// nil if no item was judged.
	Score *int `json:"score"`
}

// ItemStatus is the outcome of one item.
type ItemStatus string

// The outcomes of an item.
const (
	ItemPass ItemStatus = "pass"
	ItemFail ItemStatus = "fail"
	ItemSkip ItemStatus = "skip"
)

// Item is one question of a scorecard, and its answer.
type Item struct {
	ID     string     `json:"id"`
	Status ItemStatus `json:"status"`
	// Category is the ID of the item's category.
	Category string `json:"category"`
	// Severity sets the item's points. The findings behind it have their own.
	Severity rule.Severity `json:"severity"`
	Title    string        `json:"title"`
	// Reason says what was seen, or why the item could not be judged.
	Reason string `json:"reason"`
	// Rules names the rules whose findings fail the item.
	Rules []string `json:"rules,omitempty"`
}

func (s Scorecard) judged() (count int) {
	for _, item := range s.Items {
		if item.Status != ItemSkip {
			count++
		}
	}
	return count
}

// shownGrade is "" where a few items would decide the grade.
func (s Scorecard) shownGrade() string {
	if s.Partial && !s.Capped {
		return ""
	}
	return s.Grade
}

// headline gives the score and the grade in a few words, with what qualifies them.
func (s Scorecard) headline() string {
	if s.Grade == "" {
		return "no grade, since the audit is incomplete"
	}
	judged := s.judged()
	if s.shownGrade() == "" {
		return fmt.Sprintf("no grade; partial: only %d of %d items could be judged, and they score %d of 100", judged, len(s.Items), s.Score)
	}
	text := fmt.Sprintf("%d of 100, grade %s", s.Score, s.Grade)
	if s.Capped {
		text += " (held there by " + cmp.Or(display.Name(s.CappedBy), "a security finding") + ")"
	}
	if s.Partial {
		return text + fmt.Sprintf("; partial: only %d of %d items could be judged", judged, len(s.Items))
	}
	return text + fmt.Sprintf(", on %d of %d items", judged, len(s.Items))
}

// basis says how many items a category's score rests on, or is "" if on all or none.
func (s Scorecard) basis(category Category) string {
	judged, all := 0, 0
	for _, item := range s.Items {
		if item.Category == category.ID {
			if all++; item.Status != ItemSkip {
				judged++
			}
		}
	}
	if judged == 0 || judged == all {
		return ""
	}
	return fmt.Sprintf("on %d of %d items", judged, all)
}

// write shows the categories, with the items that failed or that a score leaves out, or
// with every item if verbose.
func (s Scorecard) write(page *display.Page, verbose bool) {
	if s.judged() == 0 {
		return
	}
	page.Line("")
	page.Item(2, "Scorecard: %s", s.headline())
	for _, category := range s.Categories {
		score := "-"
		if category.Score != nil && s.Grade != "" {
			score = strconv.Itoa(*category.Score)
		}
		basis := s.basis(category)
		page.Line("  %3s  %s", score, strings.TrimSuffix(category.Name+", "+basis, ", "))
		for _, item := range s.Items {
			if item.Category != category.ID || !verbose && (item.Status == ItemPass || item.Status == ItemSkip && basis == "") {
				continue
			}
			style := map[ItemStatus]display.Style{ItemPass: display.Green, ItemFail: display.Yellow, ItemSkip: display.Dim}[item.Status]
			page.Item(22, "       %s %s %s", page.Paint(style, string(item.Status)), page.Paint(display.Dim, item.ID), item.Title)
			if verbose {
				page.Item(12, "            %s", rule.Visible(item.Reason))
			}
		}
	}
}
