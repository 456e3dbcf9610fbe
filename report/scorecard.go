package report

import "github.com/mcpwitness/mcpwitness/rule"

// Scorecard grades a server on a fixed checklist. It has no part in the verdict.
type Scorecard struct {
	// Score is from 0 to 100: the weighted mean of the categories that were judged.
	Score int `json:"score"`
	// Grade is A, B, C, D or F. It is empty if no item could be judged.
	Grade string `json:"grade"`
	// Capped is set when a critical finding holds the grade below the score's.
	Capped bool `json:"capped,omitempty"`
	// Partial is set when fewer than half the items were judged.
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
