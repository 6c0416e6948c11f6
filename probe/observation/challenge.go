package observation

// Challenge returns the exchange at which a request for credentials kept the run from the tool list,
// or nil. Some gateways challenge only a handshake that they do not know, and let the other through.
func (o *Observation) Challenge() *Exchange {
	var found *Exchange
	listed := false
	for i := range o.Exchanges {
		x := &o.Exchanges[i]
		handshake := x.Step == Discover || x.Step == OpenStream || x.Step == Initialize || x.Step == Initialized
		switch {
		case x.Supplementary, x.Step != List && (listed || !handshake):
		case x.Challenged():
			found = x
		case x.Step == List && x.Status/100 == 2:
			found, listed = nil, true
		case x.Step == Initialize && (x.Status/100 == 2 || x.Status/100 == 5):
			found = nil
		}
	}
	return found
}
