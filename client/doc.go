// Package client holds what works on the user's own MCP clients and projects: their configs, the lock
// and its audit, and setup. It has no code of its own.
package client
