package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/record"
)

// Tasks are a part of 2025-11-25, and an extension of the stateless era.
const (
	TasksExtension = MetaPrefix + "tasks"

	GetTask    = "tasks/get"
	CancelTask = "tasks/cancel"
	// TaskResult is of 2025-11-25 alone, and the others of the extension.
	TaskResult = "tasks/result"
	UpdateTask = "tasks/update"
	TaskNotice = "notifications/tasks"
)

// TaskOf returns the id of the task whose handle a call's result is, in either era.
func TaskOf(result record.JSON) record.JSON {
	if result.Get("resultType").Text() == "task" {
		return result.Get("taskId")
	}
	return result.Get("task", "taskId")
}

// TaskOutcome returns the result or error in an answer to the extension's tasks/get. Both
// are absent until the task has ended.
func TaskOutcome(state record.JSON) (result, fault record.JSON) {
	switch status := state.Get("status").Text(); status {
	case "completed", "failed", "cancelled":
		if result, fault = state.Get("result"), state.Get("error"); result.Kind() == record.Object {
			return result, ""
		} else if fault.Kind() == record.Object {
			return "", fault
		}
		return "", jsonrpc.Error(jsonrpc.Internal, cmp.Or(state.Get("statusMessage").Text(), "The task is "+status+", and has no result"))
	}
	return "", ""
}

// awaitTask returns the outcome of the task whose handle a response holds, and any other
// response as it is. A task that outlasts the context is cancelled; the error is then
// [ErrUnfinished] too if the server still says that it is at work.
func (c *Conn) awaitTask(ctx context.Context, handle Response) (Response, error) {
	id := TaskOf(handle.Result())
	if !id.Exists() {
		return handle, nil
	}
	task := record.JSON("{}").With("taskId", id)
	response, err := c.outcome(ctx, task, handle.Result())
	if err == nil && response.Result().Get("resultType").Text() != "input_required" {
		return response, nil
	}
	// A server that is hard at work may be slow to say so, but an interrupt cannot wait.
	patience := c.limits.Call
	if errors.Is(ctx.Err(), context.Canceled) {
		patience = time.Second
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		state, _ := c.Request(last, GetTask, task) // with no answer it is not at work
		if status := state.Result().Get("status").Text(); status == "working" || status == "input_required" {
			err = fmt.Errorf("%w, and was cancelled: %w", ErrUnfinished, err)
		}
	}
	if c.Revision().Stateless() || c.Server.Capabilities.Get("tasks", "cancel").Exists() {
		brief, cancel := afterwards(ctx)
		defer cancel()
		_, _ = c.Request(brief, CancelTask, task) // the server may go on all the same
	}
	return response, err
}

// outcome waits for a task to end, or to ask for what cannot be declined.
func (c *Conn) outcome(ctx context.Context, task, handle record.JSON) (Response, error) {
	const soonest, usual = 20 * time.Millisecond, 250 * time.Millisecond
	if !c.Revision().Stateless() {
		return c.Send(ctx, Compose(c.Revision(), c.NextID(), TaskResult, task))
	}
	interval, answered := usual, record.JSON("")
	for state, looks := handle, 0; ; looks++ {
		if asked, given := state.Get("pollIntervalMs").Int(); given {
			interval = max(soonest, time.Duration(min(asked, c.limits.Call.Milliseconds()))*time.Millisecond)
		}
		// Most tasks of an audit are short, so the first look is not put off.
		pause := interval
		if looks == 0 {
			pause = soonest
		}
		if sleep(ctx, pause) != nil {
			return Response{}, context.Cause(ctx)
		}
		response, err := c.Ask(ctx, GetTask, task)
		if state = response.Result(); err != nil || !state.Exists() {
			return response, err
		}
		if result, fault := TaskOutcome(state); result.Exists() || fault.Exists() {
			response.Message = response.Message.With("result", result).With("error", fault)
			return response, nil
		}
		requests := state.Get("inputRequests")
		answers, possible := decline(requests)
		if !possible {
			response.Message = response.Message.With("result", record.JSON(`{"resultType":"input_required"}`).With("inputRequests", requests))
			return response, nil
		}
		// A request stays in the task's state until the server has taken its answer in.
		if answers.Exists() && answers != answered {
			answered = answers
			if response, err := c.Ask(ctx, UpdateTask, task.With("inputResponses", answers)); err != nil || response.Fault().Exists() {
				return response, err
			}
		}
	}
}
