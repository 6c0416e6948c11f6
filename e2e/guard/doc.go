// Package guard tests `lookout guard` as a process: with real clients and packages.
package guard
