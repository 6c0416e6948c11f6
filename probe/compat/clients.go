package compat

// Client names a client, an SDK or a model's API.
type Client string

// The clients.
const (
	TypeScript1 Client = "typescript-sdk-1"
	TypeScript2 Client = "typescript-sdk-2"
	Python      Client = "python-sdk"
	Go          Client = "go-sdk"
	ClaudeCode  Client = "claude-code"
	Codex       Client = "codex"
	GeminiCLI   Client = "gemini-cli"
	OpenCode    Client = "opencode"

	VSCode       Client = "vscode"
	AnthropicAPI Client = "anthropic-api"
	OpenAIAPI    Client = "openai-api"
	GeminiAPI    Client = "gemini-api"
)

// set has one bit for each row of clients.
type set uint16

const (
	ts1 set = 1 << iota
	ts2
	python
	goSDK
	claude
	codex
	gemini
	openCode
	vsCode
	anthropicAPI
	openAIAPI
	geminiAPI

	everyone = geminiAPI<<1 - 1
	tested   = vsCode - 1
	// onSDK1 parse messages with the first TypeScript SDK.
	onSDK1 = ts1 | gemini | openCode
	// speakModern use 2026-07-28 where a server offers it.
	speakModern = ts2 | goSDK | claude
)

var clients = [...]struct {
	id Client
	// version is the one that e2e/compat runs, if any.
	name, version string
}{
	{TypeScript1, "TypeScript SDK 1", "1.32.3"},
	{TypeScript2, "TypeScript SDK 2", "2.6.0"},
	{Python, "Python SDK", "1.28.1"},
	{Go, "Go SDK", "1.8.0"},
	{ClaudeCode, "Claude Code", "2.1.358"},
	{Codex, "Codex", "0.177.3"},
	{GeminiCLI, "Gemini CLI", "0.72.0"},
	{OpenCode, "OpenCode", "1.19.5"},
	{VSCode, "VS Code", ""},
	{AnthropicAPI, "Anthropic's API", ""},
	{OpenAIAPI, "OpenAI's API", ""},
	{GeminiAPI, "Gemini's API", ""},
}

// Name is what people call the client.
func (c Client) Name() string {
	name, _ := c.describe()
	return name
}

// Version is the one that was run, or "" for a client that never was.
func (c Client) Version() string {
	_, version := c.describe()
	return version
}

func (c Client) describe() (name, version string) {
	for _, known := range clients {
		if known.id == c {
			return known.name, known.version
		}
	}
	return string(c), "" // from a later release's archive
}

// when gives s if the condition holds, and else no one.
func (s set) when(condition bool) set {
	if condition {
		return s
	}
	return 0
}
