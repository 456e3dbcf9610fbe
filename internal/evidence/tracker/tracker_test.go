package tracker

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
)

const issue = `{"number": 7, "title": "Lost, twice", "body": "Two calls", "state": "OPEN", "url": "https://forge.example/7"}`

func exports() map[string]string {
	return map[string]string{
		"gh":          "[" + issue + "]",
		"pages":       "[][" + issue + "]",
		"slurped":     "[[" + issue + "], []]",
		"lines":       issue + "\r\n",
		"search":      `{"total_count": 1, "items": [` + issue + "]}",
		"REST":        `[{"url": "api", "html_url": "https://forge.example/7", "number": 7, "title": "Lost, twice", "body": "Two calls", "state": "open", "pull_request": null}]`,
		"GitLab":      `[{"iid": 7, "title": "Lost, twice", "description": "Two calls", "state": "open", "web_url": "https://forge.example/7"}]`,
		"CSV":         "number,title,body,state,url\n7,\"Lost, twice\",Two calls,open,https://forge.example/7\n",
		"old Mac":     "number\ttitle\tbody\tstate\turl\r7.0\tLost, twice\tTwo calls\topen\thttps://forge.example/7\r",
		"spreadsheet": "Issues;;\r\n\r\nNumber; Title ;Description;State;URL\r\n;;;;\r\n#7;Lost, twice;Two calls;Open;https://forge.example/7\r\n",
	}
}

func TestEveryFormOfExportGivesTheSameItem(t *testing.T) {
	want := []Item{{Number: 7, Title: "Lost, twice", Body: "Two calls", State: "open", URL: "https://forge.example/7"}}
	for name, text := range exports() {
		var items []Item
		if err := ReadList(text, func(item Item) { items = append(items, item) }); err != nil || !slices.Equal(items, want) {
			t.Errorf("%s: %v, %v", name, items, err)
		}
	}
}

func TestWhatIsNoExportIsNotAnEmptyOne(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "number,title\n,\n": "no issues", "[\n" + issue + ",\n{": "line 3", `{"message": "Not Found"}`: "title", "[1]": "title", "a,b\n1,2\n": "title", "title,body\n\"open,b\n": "line 2",
	} {
		if err := ReadList(text, func(Item) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadList(f *testing.F) {
	for _, text := range exports() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = ReadList(text, func(item Item) { // most input is refused
			if item.Title == "" && item.Body == "" {
				t.Fatal("an empty item was passed on")
			}
		})
	})
}

// standIn serves three pages, unless trouble answers first.
func standIn(t *testing.T, trouble func(w http.ResponseWriter, r *http.Request, page int) bool) *GitHub {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		if r.Method != http.MethodGet || r.URL.Path != "/api/v3/repos/acme/notes/issues" || r.FormValue("state") != "all" {
			http.Error(w, `{"message": "Not Found"}`, http.StatusNotFound)
			return
		}
		if page < 2 {
			w.Header().Set("Link", fmt.Sprintf(`<?state=all&page=2>; rel="last", <http://%s%s?state=all&page=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
		}
		if !trouble(w, r, page) {
			fmt.Fprintf(w, `[{"number": %d, "title": "An issue"}, {"number": %d, "title": "A fix", "pull_request": {}}]`, 2*page+1, 2*page+2)
		}
	}))
	t.Cleanup(server.Close)
	return &GitHub{API: server.URL + "/api/v3", Patience: time.Minute}
}

func TestGitHubIsReadToTheEndThroughLimitsAndErrors(t *testing.T) {
	var requests atomic.Int32
	token := rand.Text()
	github := standIn(t, func(w http.ResponseWriter, r *http.Request, _ int) bool {
		if r.Header.Get("Authorization") != "Bearer "+token {
			t.Error("the token was not sent")
		}
		switch requests.Add(1) {
		case 2:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			w.WriteHeader(http.StatusBadGateway)
		case 5:
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", "1")
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	})
	var waits []time.Duration
	github.Token, github.Waiting = token, func(wait time.Duration) { waits = append(waits, wait) }
	var seen []string
	err := github.List(t.Context(), "acme/notes", func(item Item) { seen = append(seen, fmt.Sprint(item.Number, item.Pull)) })
	if got := strings.Join(seen, ","); err != nil || got != "1 false,2 true,3 false,4 true,5 false,6 true" || !slices.Equal(waits, []time.Duration{0, time.Second}) {
		t.Errorf("got %s after the waits %v: %v", got, waits, err)
	}
}

func TestAPartOfARepositoryIsNeverTakenForAll(t *testing.T) {
	elsewhere := standIn(t, func(http.ResponseWriter, *http.Request, int) bool { t.Error("another host was asked"); return true })
	other := elsewhere.API + "/repos/acme/notes/issues?state=all"
	for want, trouble := range map[string]func(http.ResponseWriter, *http.Request){
		"--max-wait": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusForbidden)
		},
		"check the token": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"not a list":      func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"not followed":    func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusFound) },
		"another host": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Link", "<"+other+`>; rel="next"`)
			fmt.Fprint(w, "[]")
		},
		"--max-pages": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") },
	} {
		github := standIn(t, func(w http.ResponseWriter, r *http.Request, page int) bool {
			if page == 1 {
				trouble(w, r)
			}
			return page == 1
		})
		github.Limits = limit.Limits{Pages: 2}
		if err := github.List(t.Context(), "acme/notes", func(Item) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRepository(t *testing.T) {
	for given, valid := range map[string]bool{
		"acme/notes": true, "https://github.com/acme/notes.git": true, "git@github.com:acme/notes": true,
		"acme": false, "acme/../x": false, "acme/..": false, "acme/no?tes": false,
	} {
		if name, err := Repository(given); (err == nil) != valid || valid && name != "acme/notes" {
			t.Errorf("%s: %q, %v", given, name, err)
		}
	}
}
