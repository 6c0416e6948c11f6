package track

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// MaxConfig is the largest config file, in bytes.
const MaxConfig = 4 << 20

const maxServers = 10_000

// Config is what a config file declares.
type Config struct {
	Servers []Declared
	Flags   []Flag
}

// Flag is any other key of the file. It has several values only if they were written as a list.
type Flag struct {
	Name   string
	Values []string
	Line   int
}

func mistake(at *yaml.Node, format string, args ...any) error {
	return &LineError{at.Line, fmt.Errorf(format, args...)}
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// ParseConfig reads a config file that is in dir. Its error is a *LineError, and quotes no value.
func ParseConfig(text []byte, dir string) (config Config, err error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(string(text)))
	if err = decoder.Decode(&document); err == nil {
		if err = decoder.Decode(&second); err == nil {
			return config, mistake(&second, "a second document begins; the file must be one")
		}
	}
	if match := yamlError.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		return config, &LineError{max(line, 1), errors.New("it is not valid YAML: " + err.Error()[len(match[0]):])}
	}
	if len(document.Content) == 0 {
		return config, &LineError{1, errors.New("the file is empty; to declare nothing, write 'servers: []'")}
	}
	err = eachField(document.Content[0], "the file", func(key, value *yaml.Node) (err error) {
		if key.Value == "servers" {
			config.Servers, err = parseServers(value, dir)
		} else if !strings.HasPrefix(key.Value, "x-") { // a home for anchors
			flag := Flag{Name: key.Value, Line: key.Line}
			flag.Values, err = scalars(key, value)
			config.Flags = append(config.Flags, flag)
		}
		return err
	})
	return config, err
}

func resolved(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// eachField visits a mapping's own fields, and those that a merge key adds.
func eachField(n *yaml.Node, what string, visit func(key, value *yaml.Node) error) error {
	if n = resolved(n); n.Kind != yaml.MappingNode {
		return mistake(n, "%s must be a mapping of keys to values", what)
	}
	seen, merged := map[string]bool{}, []*yaml.Node(nil)
	for i := 0; i < len(n.Content); i += 2 {
		key, value := n.Content[i], resolved(n.Content[i+1])
		switch {
		case seen[key.Value]:
			return mistake(key, "%.64q is given twice", key.Value)
		case key.Value == "<<" && value.Kind == yaml.MappingNode:
			merged = value.Content
		default:
			if err := visit(key, value); err != nil {
				return err
			}
		}
		seen[key.Value] = true
	}
	for i := 0; i < len(merged); i += 2 {
		if key := merged[i]; key.Value == "<<" {
			return mistake(key, "a mapping that is merged cannot merge another")
		} else if !seen[key.Value] {
			if err := visit(key, resolved(merged[i+1])); err != nil {
				return err
			}
		}
	}
	return nil
}

func scalar(key, value *yaml.Node) (string, error) {
	if value = resolved(value); value.Kind != yaml.ScalarNode || value.Tag == "!!null" {
		return "", mistake(key, "%.64q takes one value", key.Value)
	}
	return value.Value, nil
}

func scalars(key, value *yaml.Node) (values []string, err error) {
	items := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		items = value.Content
	} else if value.Kind == yaml.MappingNode && key.Value == "env" {
		return nil, mistake(key, "env takes a list, such as [API_KEY, REGION=eu]; a name alone gets a placeholder")
	}
	for _, item := range items {
		text, err := scalar(key, item)
		if err != nil {
			return nil, err
		}
		values = append(values, text)
	}
	return values, nil
}

func parseServers(list *yaml.Node, dir string) (servers []Declared, err error) {
	switch {
	case list.Tag == "!!null":
		return nil, nil
	case list.Kind != yaml.SequenceNode:
		return nil, mistake(list, "servers must be a list, each beginning with '- name:'")
	case len(list.Content) > maxServers:
		return nil, mistake(list, "there are over %d servers", maxServers)
	}
	lines := map[string]int{}
	for _, entry := range list.Content {
		server := Declared{Line: entry.Line, Request: Request{Dir: dir}}
		if err := eachField(entry, "a server", server.set); err != nil {
			return nil, err
		}
		if server.Name == "" || server.URL == "" {
			return nil, mistake(entry, "a server needs a name, and a url or a package")
		}
		if first, used := lines[strings.ToLower(server.Name)]; used {
			return nil, mistake(entry, "the server on line %d has the same name", first)
		}
		if server.IsPackage() {
			_, err = ValidatePackage(server.Request)
		} else {
			_, err = Validate(server.Request)
		}
		if err != nil {
			return nil, &LineError{server.Line, err}
		}
		servers, lines[strings.ToLower(server.Name)] = append(servers, server), entry.Line
	}
	return servers, nil
}

func (d *Declared) set(key, value *yaml.Node) error {
	if key.Value == "headers" {
		return eachField(value, "headers", func(name, value *yaml.Node) error {
			text, err := scalar(name, value)
			if d.Headers = append(d.Headers, name.Value+": "+text); len(d.Headers) > maxHeaders {
				return mistake(name, "there are over %d headers", maxHeaders)
			}
			return err
		})
	}
	if key.Value == "args" || key.Value == "env" {
		values, err := scalars(key, value)
		if d.Start = cmp.Or(d.Start, &Start{}); key.Value == "args" {
			d.Start.Args = values
		} else {
			d.Start.Env = values
		}
		return err
	}
	text, err := scalar(key, value)
	if err != nil {
		return err
	}
	truth := func() (is bool) {
		if value.Decode(&is) != nil {
			err = errors.New(key.Value + " takes true or false")
		}
		return is
	}
	switch key.Value {
	case "name":
		if d.Name = text; !strings.Contains(text, "/") {
			d.Name = "config/" + text
		}
		err = validateName(d.Name)
	case "url", "package":
		if d.URL != "" {
			err = errors.New("give a url or a package, not both")
		}
		d.URL = text
	case "profile":
		d.Profile = text
	case "interval":
		if d.Interval, err = time.ParseDuration(text); err != nil || d.Interval < time.Second {
			err = errors.New("interval takes a duration of at least 1s, in s, m or h, such as 30m or 24h")
		}
	case "login":
		d.Login = new(truth())
	case "public":
		d.Public = new(truth())
	case "not-secret":
		d.NotSecret = truth()
	default:
		err = fmt.Errorf("a server has no %.64q; it takes name, url, package, args, env, headers, login, interval, profile, public and not-secret", key.Value)
	}
	if err != nil {
		return &LineError{key.Line, err}
	}
	return nil
}
