package store

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type publicKey struct{}

// AsPublic returns a context under which every read finds the archive as it would be without its
// private endpoints and listings. Whatever is worked out for everyone must be read under it.
func AsPublic(ctx context.Context) context.Context { return context.WithValue(ctx, publicKey{}, true) }

// IsPublic reports whether reads under the context leave out what is private.
func IsPublic(ctx context.Context) bool { return ctx.Value(publicKey{}) != nil }

// unfiltered undoes AsPublic, for a statement that must look at what is private to leave it out.
func unfiltered(ctx context.Context) context.Context { return context.WithValue(ctx, publicKey{}, nil) }

// publicReads is the one place where privacy is enforced. It puts before a statement, under the name
// of each table that it reads, that table less its private rows. It learns the tables from the schema,
// so a new statement or table is covered without a word.
type publicReads struct {
	database *database

	mu sync.Mutex
	// conditions holds, by table, what a public row t meets.
	conditions map[string][]string
	statements sync.Map // text to text
}

// notPrivate is spelt so that it stays a filter. PostgreSQL makes a join of a bare EXISTS, and past
// eight joins it no longer looks for their best order, but reads whole tables.
func notPrivate(subject, id string) string {
	return `EXISTS (SELECT 1 FROM private_` + subject + `s p WHERE p.id = ` + id + `) IS FALSE`
}

func (p *publicReads) tables(ctx context.Context) (map[string][]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conditions != nil {
		return p.conditions, nil
	}
	d := p.database
	columns, err := list(unfiltered(ctx), d.reader, func(row scanner) (c [2]string, err error) {
		err = row.Scan(&c[0], &c[1])
		return c, err
	}, d.dialect(`SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name`,
		`SELECT t.relname::text, c.attname::text FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
		WHERE t.relkind = 'r' AND pg_table_is_visible(t.oid) AND c.attname`)+` IN ('endpoint_id', 'former_endpoint_id', 'listing_id')`)
	if err != nil {
		return nil, fmt.Errorf("reading the archive's tables: %w", err)
	}
	p.conditions = map[string][]string{
		"endpoints": {notPrivate("endpoint", "t.id")},
		"listings":  {notPrivate("listing", "t.id")},
		"hosts":     {`EXISTS (SELECT 1 FROM ` + d.dialect("main.", "") + `endpoints e WHERE e.host_id = t.id AND ` + notPrivate("endpoint", "e.id") + `) IS TRUE`},

		"private_log_head":   {"FALSE"},
		"private_log_leaves": {"FALSE"},
	}
	for _, c := range columns {
		subject := strings.TrimPrefix(strings.TrimSuffix(c[1], "_id"), "former_")
		p.conditions[c[0]] = append(p.conditions[c[0]], notPrivate(subject, "t."+c[1]))
	}
	return p.conditions, nil
}

var (
	sqlWord = regexp.MustCompile(`\w+`)
	// SQLite takes a hint only for a real table, so it moves to where that is read. An index's name begins with its table's.
	indexHint = regexp.MustCompile(` INDEXED BY ([a-z]+)_\w+`)
)

func (p *publicReads) rewrite(ctx context.Context, text string) (string, error) {
	if rewritten, found := p.statements.Load(text); found {
		return rewritten.(string), nil
	}
	conditions, err := p.tables(ctx)
	if err != nil {
		return "", err
	}
	words, hints := sqlWord.FindAllString(text, -1), map[string]string{}
	for _, hint := range indexHint.FindAllStringSubmatch(text, -1) {
		hints[hint[1]] = hint[0]
	}
	var tables []string
	for _, name := range slices.Sorted(maps.Keys(conditions)) {
		if slices.Contains(words, name) {
			tables = append(tables, name+` AS NOT MATERIALIZED (SELECT * FROM `+p.database.dialect("main.", "")+name+` t`+hints[name]+
				` WHERE `+strings.Join(conditions[name], " AND ")+`)`)
		}
	}
	rewritten := indexHint.ReplaceAllString(text, "")
	if rest, hasOwn := strings.CutPrefix(rewritten, "WITH "); hasOwn {
		rewritten = "WITH " + strings.Join(append(tables, rest), ", ")
	} else if tables != nil {
		rewritten = "WITH " + strings.Join(tables, ", ") + " " + rewritten
	}
	p.statements.Store(text, rewritten)
	return rewritten, nil
}
