package result

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRules(t *testing.T) {
	if err := rule.Verify(Family().Rules...); err != nil {
		t.Error(err)
	}
}
