package wire

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpwitness/mcpwitness/internal/mcp/mcphttp"
	"github.com/mcpwitness/mcpwitness/record"
)

// The errors here keep the server's own words in fields and out of their
// messages, because those words must be redacted before they are cut or shown.

var (
	// ErrClosed means that we ended the connection.
	ErrClosed = errors.New("the connection was closed")
	// ErrHungUp means that the server ended its output while it owed an answer.
	ErrHungUp = errors.New("the server ended its output without answering")
	// ErrRefused matches an answer of the server's own that is no result.
	ErrRefused = errors.New("the server refused")
	// ErrUndelivered matches a failure that says nothing of the server: a rate limit, a
	// gateway's error or an expired session, which trying again did not cure.
	ErrUndelivered = errors.New("the request did not get through")
	// ErrUnfinished means that a task was still at work when time ran out.
	ErrUnfinished = errors.New("its task was still at work")
	// ErrDownloading means that time ran out while a launcher was still at work.
	ErrDownloading = errors.New("the package was still being downloaded")
)

// ExitError means that the server's process ended.
type ExitError struct{ Exit record.Exit }

func (e *ExitError) Error() string {
	if e.Exit.Signal != "" {
		return "the server was ended by " + e.Exit.Signal
	}
	return fmt.Sprintf("the server exited with status %d", e.Exit.Status)
}

// StatusError is an HTTP response that refused us, or held no JSON-RPC answer.
type StatusError struct {
	Status int
	Header http.Header
	Body   string
	// Expired is set for a 404 that ends the session.
	Expired bool
}

// Is matches [ErrUndelivered] or [ErrRefused].
func (e *StatusError) Is(target error) bool {
	if e.Expired || mcphttp.Transient(e.Status) {
		return target == ErrUndelivered
	}
	return target == ErrRefused
}

func (e *StatusError) Error() string {
	if e.Expired {
		return "the session expired (HTTP 404)"
	}
	if e.Status < http.StatusMultipleChoices {
		return fmt.Sprintf("the server answered HTTP %d with no MCP response", e.Status)
	}
	return fmt.Sprintf("the server answered HTTP %d %s", e.Status, http.StatusText(e.Status))
}

// Denied reports whether the status is about credentials.
func (e *StatusError) Denied() bool {
	return e.Status == http.StatusUnauthorized || e.Status == http.StatusForbidden
}

// AnswerError is a response that cannot serve as the answer to a method: a
// JSON-RPC error, or a result of the wrong shape.
type AnswerError struct {
	Method   string
	Response Response
}

// Is matches [ErrRefused].
func (e *AnswerError) Is(target error) bool { return target == ErrRefused }

func (e *AnswerError) Error() string {
	if e.Response.Fault().Exists() {
		return fmt.Sprintf("the server answered %s with error %d", e.Method, e.Response.Code())
	}
	return fmt.Sprintf("the server's answer to %s is not shaped as MCP requires", e.Method)
}

// OpenError is a failure to open a connection, with what was seen on it.
type OpenError struct {
	Err     error
	Traffic record.Connection
}

func (e *OpenError) Error() string { return e.Err.Error() }

func (e *OpenError) Unwrap() error { return e.Err }
