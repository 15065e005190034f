// Prints the served schema, once the introspection queries that tools send have all been answered.
import { buildClientSchema, getIntrospectionQuery, printSchema } from "graphql";

async function introspect(query) {
  const reply = await fetch(process.argv[2], { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ query }) });
  const { data, errors } = await reply.json();
  if (errors) throw new Error(errors[0].message);
  return buildClientSchema(data);
}

const fullest = getIntrospectionQuery({ specifiedByUrl: true, directiveIsRepeatable: true, schemaDescription: true, inputValueDeprecation: true, oneOf: true });
await introspect(getIntrospectionQuery());
await introspect(fullest);
// As Apollo Client sends it.
await introspect(fullest.replaceAll("{", "{ __typename"));
console.log(printSchema(await introspect(getIntrospectionQuery({ descriptions: false }))));
