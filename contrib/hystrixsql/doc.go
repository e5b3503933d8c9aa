// Package hystrixsql protects database/sql, and what is built on it, such as sqlx, sqlc and GORM.
//
// With [NewConnector], each statement, ping or transaction is one call of a command. That
// call includes whatever database/sql does to get there: connecting, resetting a pooled
// connection, and preparing. A query's call lasts until its rows are closed, and a
// transaction's until it is committed or rolled back. No call is retried or hedged.
//
// # Errors
//
// A timeout, rejection or short circuit is a *command.Error. A statement that was rejected or
// short-circuited was never sent. One that was sent, and whose result never came, has an error
// that also matches [ErrResultUnknown]. Any other error is the driver's own, unwrapped.
//
// Lost connections, failures to connect, and a server that is out of time, connections, memory
// or disk count against the database. Any other error counts as its answer. The command's
// metrics, hooks and logs get an error's code, and never its text, which may quote a query or a value.
package hystrixsql
