package hystrixsql_test

import (
	"database/sql"
	"database/sql/driver"
	"testing"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

// BenchmarkStatement uses a driver that answers at once, so the difference is what protection costs.
func BenchmarkStatement(b *testing.B) {
	for _, protection := range []string{"plain", "protected"} {
		s := &server{errorf: b.Errorf}
		var connector driver.Connector = s
		if protection == "protected" {
			connector = hystrixsql.NewConnector(command.NewRegistry(), "db", s)
		}
		db := sql.OpenDB(connector)
		bench := func(name string, use func() error) {
			b.Run(name+"/"+protection, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if s.steps = s.steps[:0]; use() != nil {
						b.Fatal("the statement failed")
					}
				}
			})
		}
		bench("Exec", func() error { return exec(db) })
		bench("QueryRow", func() error { return db.QueryRow("").Scan(new(int)) })
		_ = db.Close()
	}
}
