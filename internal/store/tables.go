package store

import (
	"context"

	sq "github.com/Masterminds/squirrel"
)

// Tables names the tables and views of a MySQL database, ours or not. It needs no migration.
func (r Reader) Tables(ctx context.Context) ([]string, error) {
	query := sq.Select("table_name").From("information_schema.tables").Where("table_schema = DATABASE()").OrderBy("table_name")
	return all(ctx, r, "tables", query, scanValue[string])
}
