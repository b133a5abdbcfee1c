-- Written by `npm run generate`, from the zod schemas of an agent's settings. Do not edit.
create or replace function yoke_private.config_schema() returns jsonb
language sql immutable
return '{"type": "object", "additionalProperties": false, "properties": {
  "agents": {"type": "array", "maxItems": 100, "items": {"type": "string", "pattern": "^[\\w-]{1,60}$",
    "mismatch": "a sub-agent''s name must be 1 to 60 letters, digits, _ or -"}},
  "contextTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "cutOffNotice": {"type": "string", "maxLength": 200, "pattern": "\\S", "mismatch": "must not be blank"},
  "failureNotice": {"anyOf": [{"type": "string", "maxLength": 10000, "pattern": "\\S",
    "mismatch": "must not be blank: use null for no notice"}, {"type": "null"}]},
  "forward": {"type": "string", "enum": ["all", "final", "held", "none"]},
  "handoffs": {"type": "array", "maxItems": 100, "items": {"type": "string", "pattern": "^[\\w-]{1,52}$",
    "mismatch": "an agent''s name here must be 1 to 52 letters, digits, _ or -"}},
  "holdTimeoutMs": {"type": "integer", "minimum": 1, "maximum": 315360000000},
  "instructions": {"type": "string"},
  "knowledge": {"type": "array", "maxItems": 100, "items": {"type": "string", "minLength": 1, "maxLength": 255}},
  "maxAttempts": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxChainTurns": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2147483647}, {"type": "number",
    "enum": [0]}]},
  "maxCostPerDay": {"anyOf": [{"type": "number", "minimum": 0}, {"type": "null"}]},
  "maxOutputTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxSteps": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "maxTokensPerDay": {"anyOf": [{"type": "integer", "minimum": 0, "maximum": 9007199254740991}, {
    "type": "null"}]},
  "model": {"anyOf": [{"type": "string", "minLength": 1,
    "pattern": "^(demo|(anthropic|openai|google|openai-compatible):\\S+)$",
    "mismatch": "must be \"demo\", or start with anthropic: or openai: or google: or openai-compatible:"}, {
    "type": "array", "minItems": 1, "maxItems": 10, "items": {"type": "string", "minLength": 1,
    "pattern": "^(demo|(anthropic|openai|google|openai-compatible):\\S+)$",
    "mismatch": "must be \"demo\", or start with anthropic: or openai: or google: or openai-compatible:"}}]},
  "modelTimeoutMs": {"type": "integer", "minimum": 1, "maximum": 2147483647},
  "output": {"anyOf": [{"type": "object", "maxSchemaLength": 50000}, {"type": "null"}]},
  "prepare": {"not": {}},
  "providerOptions": {"type": "object", "additionalProperties": false, "properties": {"anthropic": {
    "type": "object", "additionalProperties": false, "properties": {"thinking": {"type": "object",
    "additionalProperties": false, "properties": {"type": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$",
    "mismatch": "must be one word"}, "budgetTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
    "display": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}},
    "effort": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"},
    "disableParallelToolUse": {"type": "boolean"}}}, "openai": {"type": "object",
    "additionalProperties": false, "properties": {"reasoningEffort": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "reasoningSummary": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "parallelToolCalls": {"type": "boolean"}}},
    "azure": {"type": "object", "additionalProperties": false, "properties": {"reasoningEffort": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "reasoningSummary": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "parallelToolCalls": {
    "type": "boolean"}}}, "google": {"type": "object", "additionalProperties": false, "properties": {
    "thinkingConfig": {"type": "object", "additionalProperties": false, "properties": {"thinkingLevel": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "thinkingBudget": {
    "type": "integer", "minimum": -1, "maximum": 9007199254740991}, "includeThoughts": {"type": "boolean"}}}}},
    "openaiCompatible": {"type": "object", "additionalProperties": false, "properties": {"reasoningEffort": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "textVerbosity": {
    "type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}}, "bedrock": {
    "type": "object", "additionalProperties": false, "properties": {"reasoningConfig": {"type": "object",
    "additionalProperties": false, "properties": {"type": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$",
    "mismatch": "must be one word"}, "budgetTokens": {"type": "integer", "minimum": 1, "maximum": 2147483647},
    "maxReasoningEffort": {"type": "string", "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}}}}},
    "openrouter": {"type": "object", "additionalProperties": false, "properties": {"reasoning": {
    "type": "object", "additionalProperties": false, "properties": {"effort": {"type": "string",
    "pattern": "^[A-Za-z_]{1,20}$", "mismatch": "must be one word"}, "max_tokens": {"type": "integer",
    "minimum": 1, "maximum": 2147483647}}}}}}},
  "respond": {"type": "string", "enum": ["always", "mention"]},
  "retryForMs": {"anyOf": [{"type": "integer", "minimum": 1, "maximum": 2147483647}, {"type": "number",
    "enum": [0]}]},
  "review": {"not": {}},
  "temperature": {"type": "number", "minimum": 0, "maximum": 2},
  "tools": {"type": "array", "items": {"type": "string", "pattern": "^[\\w-]{1,64}$",
    "mismatch": "a tool''s name must be 1 to 64 letters, digits, _ or -"}},
  "turnPer": {"type": "string", "enum": ["conversation", "author"]}
}}'::jsonb;
