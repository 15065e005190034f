// Prints the changes from one schema to another that would break a client.
import { readFileSync } from "node:fs";
import { buildSchema, findBreakingChanges, findDangerousChanges, isInputObjectType } from "graphql";

const [before, after] = process.argv.slice(2).map((path) => buildSchema(readFileSync(path, "utf8")));
const newDefaults = findDangerousChanges(before, after).filter(({ type }) => type === "ARG_DEFAULT_VALUE_CHANGE");
for (const { description } of [...findBreakingChanges(before, after), ...newDefaults]) console.log(description);

// graphql-js compares the defaults of arguments only.
for (const type of Object.values(before.getTypeMap()).filter(isInputObjectType)) {
  for (const { name, defaultValue } of Object.values(type.getFields())) {
    const now = after.getType(type.name)?.getFields?.()[name];
    if (now && JSON.stringify(now.defaultValue) !== JSON.stringify(defaultValue)) console.log(`${type.name}.${name} has a new default.`);
  }
}
