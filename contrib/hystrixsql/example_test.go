package hystrixsql_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixsql"
)

func ExampleNewConnector() {
	ctx, reg := context.Background(), command.NewRegistry()
	connector := &server{rules: map[string]rule{"Exec": fail(io.EOF)}} // stands for a driver's, and loses its connection

	db := sql.OpenDB(hystrixsql.NewConnector(reg, "orders", connector))
	defer func() { _ = db.Close() }()

	_, err := db.ExecContext(ctx, "UPDATE orders SET paid = true WHERE id = $1", 7)
	if errors.Is(err, hystrixsql.ErrResultUnknown) {
		fmt.Println("look before trying again")
	}
	// Output: look before trying again
}

func ExampleWithCommand() {
	ctx, reg, connector := context.Background(), command.NewRegistry(), &server{}

	slow := hystrixsql.OptionsFor(func(string) []command.Option {
		return []command.Option{command.Timeout(time.Minute)}
	})
	db := sql.OpenDB(hystrixsql.NewConnector(reg, "orders", connector, slow))
	row := db.QueryRowContext(hystrixsql.WithCommand(ctx, "report"), "SELECT count(*) FROM orders")

	fmt.Println(row.Scan(new(int)), db.Close(), reg.Commands())
	// Output: <nil> <nil> [orders orders/report]
}
