// Package e2e holds only tests. They run the program as an operator would, call
// it as a frontend would, and count what it asks of its stores.
package e2e
