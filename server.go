// Flashsale is a GraphQL backend for selling limited stock to a crowd.
package main

import "flashsale/internal/cli"

func main() { cli.Main() }
