package toolset

// OffersOnlyModern reports that the server was seen to refuse initialize.
func (l *List) OffersOnlyModern() bool { return l.handshake == Modern && l.otherStatus == refused }
