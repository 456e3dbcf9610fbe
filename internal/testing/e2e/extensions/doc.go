// Package extensions tests skills, apps, tasks and a transport's trouble from end to end,
// against servers that follow the specifications. It needs no sandbox.
package extensions
