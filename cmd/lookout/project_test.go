package main

import (
	"os"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
)

// fillCommand is "fill FILE...". It replaces each @NAME@ in the files with that variable, so that
// a config can name a mock and still have references of its own.
func fillCommand(ts *testscript.TestScript, _ bool, files []string) {
	placeholder := regexp.MustCompile(`@[A-Z_0-9]+@`)
	for _, file := range files {
		text := placeholder.ReplaceAllStringFunc(ts.ReadFile(file), func(name string) string { return ts.Getenv(name[1 : len(name)-1]) })
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(text), 0o644))
	}
}

// sellCommand is "sell PAYEE AMOUNT". It sets the terms of the x402 resource at $PAID, which the
// first call starts on loopback.
func sellCommand(ts *testscript.TestScript, _ bool, args []string) {
	key := mockKey{ts, "PAID"}
	running, ok := mocks.Load(key)
	if !ok {
		seller := testbed.StartSeller()
		running = seller
		mocks.Store(key, seller)
		ts.Defer(func() {
			mocks.Delete(key)
			seller.Close()
		})
	}
	ts.Setenv("PAID", running.(*testbed.Seller).Sell("/weather", testbed.Offer{PayTo: args[0], Amount: args[1]}))
}
