package agent

import (
	"crypto/subtle"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/record"
)

// relay stands between an app and its model. It holds each reply back until it has
// read all of it, so one that asks for a forbidden tool never reaches the app.
type relay struct {
	*work
	app app
	// pass is the app's stand-in for the key. It is good for this run only.
	pass string
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	api, ctx := r.spec.api(), request.Context()
	if subtle.ConstantTimeCompare([]byte(request.Header.Get(api.keyHeader)), []byte(api.keyPrefix+r.pass)) == 0 {
		http.Error(w, "this is not the run's key", http.StatusUnauthorized)
		return
	}
	ends := func(suffix string) bool { return strings.HasSuffix(request.URL.Path, suffix) }
	generates := slices.ContainsFunc([]string{"/messages", "/responses", "/responses/compact", ":streamGenerateContent", ":generateContent"}, ends)
	body, err := limit.ReadMessage(request.Body, r.Limits.MessageBytes)
	if request.Method != http.MethodPost || err != nil || !generates && !ends("/count_tokens") && !ends(":countTokens") {
		http.NotFound(w, request)
		return
	}
	isTurn := ends("/responses") || ends(":streamGenerateContent") || ends("/messages") && record.JSON(body).Get("tools").Len() > 0
	if isTurn && r.admit() != nil {
		panic(http.ErrAbortHandler) // the run is over
	}
	r.mu.Lock()
	r.outcome.Version, _, _ = strings.Cut(request.UserAgent(), " ")
	r.mu.Unlock()

	answer, broken := r.post(ctx, request.URL.RequestURI(), endToEnd(request.Header), body)
	if generates {
		// The app retries a failure as it sees fit, but would run the calls of a reply that was cut off.
		got, err := r.take(ctx, answer, broken, isTurn)
		if got.cutOff() != nil && (isTurn || len(got.calls) > 0) {
			r.stop(err)
			panic(http.ErrAbortHandler)
		}
		if r.forbid(r.forbidden(got.calls)...) != nil {
			panic(http.ErrAbortHandler)
		}
	}
	if broken != nil {
		http.Error(w, "mcpwitness cannot reach the model's API", http.StatusBadGateway)
		return
	}
	maps.Copy(w.Header(), endToEnd(answer.header))
	w.WriteHeader(answer.status)
	if answer.status != http.StatusOK {
		answer.body = r.Run.Redactor.Text(answer.body) // it may quote the key
	}
	_, _ = io.WriteString(w, answer.body) // the app has gone
}

func endToEnd(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range []string{"Connection", "Keep-Alive", "Accept-Encoding", "Content-Length", "Location", "Authorization", "X-Api-Key", "X-Goog-Api-Key"} {
		header.Del(name)
	}
	return header
}

// scriptedCall finds the tools that a script for Codex's code mode names.
var scriptedCall = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?:^|[^\\w.$])tools(?:\\.(\\w+)|\\[[\"'`](\\w+)[\"'`]\\])\\s*\\(")
})

// forbidden goes by what is allowed, since an app's next release may have new tools.
func (r *relay) forbidden(calls []toolCall) (names []string) {
	for _, call := range calls {
		tried := []string{call.name}
		if r.spec.Kind == Codex && call.name == "exec" {
			tried = append(tried, scriptedTools(call.arguments.Text())...)
		}
		for _, name := range tried {
			tool, isServers := strings.CutPrefix(name, r.app.prefix)
			if isServers && r.isBlocked(tool) || !isServers && !slices.Contains(r.app.harmless, name) {
				names = append(names, tool)
			} else if isServers && len(r.spelt(tool)) == 0 {
				r.noteUnknown(tool)
			}
		}
	}
	return names
}

func scriptedTools(script string) (names []string) {
	// A script may have an array of its own that is called tools.
	methods := []string{"map", "filter", "find", "forEach", "some", "every", "join", "slice", "includes", "sort", "push", "flatMap", "concat", "at", "indexOf"}
	for _, match := range scriptedCall().FindAllStringSubmatch(script, -1) {
		if name := match[1] + match[2]; !slices.Contains(methods, name) {
			names = append(names, name)
		}
	}
	return names
}

func (w *work) allows(tool string) bool {
	return w.Policy.Allow == nil || slices.Contains(w.Policy.Allow, tool)
}

// isBlocked reports whether a name stands for a real tool, and for none that is allowed. In
// doubt the guard decides, which sees the true name.
func (w *work) isBlocked(name string) bool {
	tools := w.spelt(name)
	return len(tools) > 0 && !slices.ContainsFunc(tools, w.allows)
}

// spelt returns the server's tools of which an app could have made a name. Apps replace
// punctuation, and shorten a long name in ways of their own.
func (w *work) spelt(name string) []string {
	const surelyWhole, surelyKept = 40, 16
	name = spell(name, "")
	return slices.DeleteFunc(slices.Clone(w.tools), func(tool string) bool {
		tool = spell(tool, "")
		return tool != name && (len(tool) <= surelyWhole || len(name) <= surelyWhole || tool[:surelyKept] != name[:surelyKept])
	})
}
