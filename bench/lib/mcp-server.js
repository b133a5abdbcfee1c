// An MCP server over stdio, with one tool that gives its text back.
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { readOnly, says, serverWith } from "../../test/mcp/http-server.js";

serveStdio(() => serverWith(() => ({ echo: readOnly(({ text }) => says(text)) })));
