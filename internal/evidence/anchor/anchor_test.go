package anchor

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
)

func TestTheLimiterIsFairAndBounded(t *testing.T) {
	limiter, now := newLimiter(2), time.Now()
	for index, request := range []struct {
		from     string
		after    time.Duration
		admitted bool
	}{
		{"[2001:db8::1]:1", 0, true}, {"[2001:db8::2]:2", 0, true}, {"[2001:db8::3]:3", 0, false},
		{"192.0.2.1:1", 0, true}, {"[2001:db8::1]:1", 31 * time.Second, true},
	} {
		if wait := limiter.admit(request.from, now.Add(request.after)); (wait == 0) != request.admitted {
			t.Errorf("request %d waits %s", index, wait)
		}
	}
	for network := range 2 * mostClients {
		limiter.admit(fmt.Sprintf("[2001:db8:%x::1]:1", network), now.Add(40*time.Second))
	}
	crowded := len(limiter.clients)
	if limiter.admit("192.0.2.1:1", now.Add(time.Hour)); crowded > mostClients+1 || len(limiter.clients) != 1 {
		t.Errorf("it remembered %d clients, and %d an hour later", crowded, len(limiter.clients))
	}
}

func FuzzRequest(f *testing.F) {
	check := func(err error) {
		if err != nil {
			f.Fatal(err)
		}
	}
	key, err := ledger.EnsureKey(f.Context(), filepath.Join(f.TempDir(), "key"), "mcpwitness")
	check(err)
	book, err := ledger.Init(f.Context(), f.TempDir(), key.Public)
	check(err)
	signed, err := book.Sign(f.Context(), key)
	check(err)
	service, err := Open(f.Context(), f.TempDir(), Options{Ledgers: 10, PerMinute: 1 << 30})
	check(err)
	defer service.Close()
	for _, checkpoint := range []string{string(signed.Note), strings.Replace(string(signed.Note), "\n1\n", "\n2\n", 1)} {
		seed, err := json.Marshal(Request{Format: Format, First: string(book.First), Checkpoint: checkpoint})
		check(err)
		f.Add(string(seed))
	}
	f.Fuzz(func(t *testing.T, body string) {
		request, response := httptest.NewRequest(http.MethodPost, "/checkpoints", strings.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		service.Handler().ServeHTTP(response, request)
		var answer Answer
		if err := json.Unmarshal(response.Body.Bytes(), &answer); err != nil || response.Code >= 500 || response.Code == http.StatusOK && answer.Size != 1 {
			t.Fatalf("%d %s", response.Code, response.Body)
		}
	})
}
