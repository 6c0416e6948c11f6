// Package compat serves tool lists to the real SDKs and clients, and compares the tools that each
// loads with what the client_compatibility check predicts.
package compat
