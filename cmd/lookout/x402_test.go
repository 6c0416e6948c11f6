package main

import (
	"flag"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcplookout/lookout/internal/testbed"
)

// standIn returns the script's server of that name, which start makes on first use.
func standIn[T any](ts *testscript.TestScript, name string, start func() (server T, stop func())) T {
	key := mockKey{ts, name}
	if running, ok := mocks.Load(key); ok {
		return running.(T)
	}
	server, stop := start()
	mocks.Store(key, server)
	ts.Defer(func() {
		mocks.Delete(key)
		stop()
	})
	return server
}

// sellerCommand is "seller PATH [-method M] [-payee A] [-amount N] [-status N] [-manifest FILE]". It sets
// how a path of the x402 host at $SELLER answers. $SELLER_HOST is its address without the scheme.
func sellerCommand(ts *testscript.TestScript, _ bool, args []string) {
	var offer testbed.Offer
	flags := flag.NewFlagSet("seller", flag.ContinueOnError)
	flags.StringVar(&offer.Method, "method", "", "")
	flags.StringVar(&offer.PayTo, "payee", "", "")
	flags.StringVar(&offer.Amount, "amount", "", "")
	flags.IntVar(&offer.Status, "status", 0, "")
	manifest := flags.String("manifest", "", "")
	ts.Check(flags.Parse(args[1:]))
	seller := standIn(ts, "SELLER", func() (*testbed.Seller, func()) {
		seller := testbed.StartSeller()
		ts.Setenv("SELLER", seller.Origin)
		ts.Setenv("SELLER_HOST", strings.TrimPrefix(seller.Origin, "http://"))
		ts.Setenv("PAYEE_A", testbed.PayeeA)
		ts.Setenv("PAYEE_B", testbed.PayeeB)
		return seller, seller.Close
	})
	seller.Sell(args[0], offer)
	if *manifest != "" {
		seller.SetManifest(ts.ReadFile(*manifest))
	}
}

// bazaarCommand is "bazaar [METHOD URL DESCRIPTION]...". It sets what the catalogue at $BAZAAR lists.
func bazaarCommand(ts *testscript.TestScript, _ bool, args []string) {
	var items []string
	for ; len(args) > 0; args = args[3:] {
		items = append(items, testbed.BazaarItem(args[0], args[1], args[2]))
	}
	standIn(ts, "BAZAAR", func() (*testbed.Bazaar, func()) {
		bazaar := testbed.StartBazaar(100)
		ts.Setenv("BAZAAR", bazaar.URL)
		return bazaar, bazaar.Close
	}).SetItems(items...)
}

// chainCommand is "chain PAYER PAYEE UNITS". It adds a payment to the eight blocks of the chain at $RPC.
func chainCommand(ts *testscript.TestScript, _ bool, args []string) {
	units, err := strconv.ParseInt(args[2], 10, 64)
	ts.Check(err)
	standIn(ts, "RPC", func() (*testbed.Chain, func()) {
		node := &testbed.Chain{}
		server := httptest.NewServer(node)
		ts.Setenv("RPC", server.URL)
		return node, server.Close
	}).Finalize(7, testbed.Payment{Block: 3, From: args[0], To: args[1], Units: units})
}
