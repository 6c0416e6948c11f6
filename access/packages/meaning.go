package packages

// NoList is the reason for a release that was started and showed no complete list.
const NoList Reason = "no_list"

// Meaning explains a reason in a clause that anyone may see. An Error's message can name this machine's folders.
func (r Reason) Meaning() string {
	switch r {
	case NoList:
		return "the release showed no complete list in the sandbox, where it may lack an argument, a key or the network"
	case NotFound:
		return "its registry does not have it or one of its dependencies, or has withdrawn it"
	case RegistryUnavailable:
		return "its registry did not answer Lookout, or wants a login"
	case Unsupported:
		return "it needs something that Lookout does not do, such as a build, a git or URL dependency, or more disk"
	case Redirected:
		return "Lookout's settings lead to another registry for it"
	case AddressRefused:
		return "it leads to an address that Lookout does not contact"
	case DigestMismatch:
		return "its registry sent bytes that do not have the digest that it states"
	case NoSandbox:
		return "Lookout's machine has no working sandbox"
	case ToolMissing:
		return "Lookout's machine lacks npm, uv or the runtime that it needs"
	}
	return "Lookout could not install it"
}
