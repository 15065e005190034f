// Package migrations embeds the goose migrations, with one folder for each SQL dialect.
package migrations

import "embed"

// Files holds mysql/ and sqlite/.
//
//go:embed mysql/*.sql sqlite/*.sql
var Files embed.FS
