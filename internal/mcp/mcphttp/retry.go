package mcphttp

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/retry"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
)

// Attempts is how often a request is made before its trouble is taken to last.
const Attempts = 4

// Transient reports whether a status comes from a rate limit or a gateway, and so is not
// the server's answer. Those from 520 on are Cloudflare's.
func Transient(status int) bool {
	return status == http.StatusTooManyRequests || status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout || status >= 520 && status <= 530
}

// Backoff returns how long to wait after an attempt, counted from 1, and whether to make
// another. After a gateway's error the server may have acted, so a request that is not
// safe to repeat is made again only if it was turned away.
func Backoff(status int, header http.Header, attempt int, safe bool) (pause time.Duration, again bool) {
	turnedAway := status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	pause, asked := retry.After(header, time.Now())
	if !asked {
		pause = 250 * time.Millisecond << attempt / 2
	}
	return pause, attempt < Attempts && (turnedAway || safe && Transient(status))
}

// Expired reports whether a response to a request in a session says that the session is gone.
// Some servers also give 404 to their error for an unknown method, tool or resource.
func Expired(status int, request http.Header, body string) bool {
	code, _ := record.JSON(body).Get("error", "code").Int()
	id := record.JSON(body).Get("id").Kind()
	answers := (id == record.Number || id == record.String) && slices.Contains([]int64{jsonrpc.MethodNotFound, jsonrpc.InvalidParams, jsonrpc.ResourceNotFound}, code)
	return status == http.StatusNotFound && request.Get(SessionHeader) != "" && !answers
}

// BoundToSession reports whether a message would mean nothing in a new session: it is a part
// of the handshake, a response, or about a task.
func BoundToSession(message record.JSON) bool {
	method := message.Get("method").Text()
	isResponse := method == "" && (message.Get("result").Exists() || message.Get("error").Exists())
	return isResponse || method == "initialize" || method == "notifications/initialized" || strings.HasPrefix(method, "tasks/") && method != "tasks/list"
}
