// Stands in for Copilot Chat, which needs an account. VS Code itself writes the journal.
// Each prompt is answered by its script in STAND_IN_CHAT, and the result has Copilot's metadata.
const fs = require("node:fs");
const vscode = require("vscode");

const MODEL = {
  id: "claude-sonnet-4.6",
  name: "Stand-in Sonnet",
  family: "claude-sonnet-4.6",
  version: "1",
  maxInputTokens: 128000,
  maxOutputTokens: 32000,
  isDefault: true,
  isUserSelectable: true,
  capabilities: { toolCalling: true },
};

async function answer(request, _context, stream, token) {
  const scripts = JSON.parse(fs.readFileSync(process.env.STAND_IN_CHAT, "utf8"));
  const script = scripts[request.prompt] ?? { rounds: [{ text: "Done." }] };
  const toolCallRounds = [];
  const toolCallResults = {};
  for (const { text, calls = [] } of script.rounds) {
    const id = crypto.randomUUID();
    const timestamp = Date.now();
    const toolCalls = [];
    stream.markdown(text);
    for (const { name, input, output } of calls) {
      const key = `${crypto.randomUUID()}__vscode-${toolCalls.length}`;
      toolCalls.push({ id: key, name, arguments: JSON.stringify(input) });
      const { toolInvocationToken } = request;
      // A call with no scripted output goes to the editor's own tool.
      toolCallResults[key] =
        output === undefined
          ? await vscode.lm.invokeTool(name, { input, toolInvocationToken }, token)
          : textResult(output);
    }
    toolCallRounds.push({ id, timestamp, response: text, toolCalls, toolInputRetry: 0 });
  }
  if (script.error) {
    return { errorDetails: script.error };
  }
  const { promptTokens = 9000, outputTokens = 100, summary } = script;
  stream.usage({ promptTokens, completionTokens: outputTokens });
  const summaries = summary && [{ toolCallRoundId: toolCallRounds[0].id, ...summary }];
  const counts = { promptTokens, outputTokens, resolvedModel: "claude-sonnet-4-6" };
  return { metadata: { ...counts, toolCallRounds, toolCallResults, summaries } };
}

function textResult(text) {
  return new vscode.LanguageModelToolResult([new vscode.LanguageModelTextPart(text)]);
}

exports.activate = () => {
  vscode.lm.registerLanguageModelChatProvider("copilot", {
    provideLanguageModelChatInformation: () => [MODEL],
    provideLanguageModelChatResponse: async () => {},
    provideTokenCount: async () => 1,
  });
  vscode.lm.registerTool("stand_in_deploy", {
    prepareInvocation: ({ input }) => ({
      invocationMessage: `Deploying to ${input.target}`,
      confirmationMessages: { title: "Deploy the shop?", message: input.target },
    }),
    invoke: () => textResult("Deployed."),
  });
  vscode.chat.createChatParticipant("stand-in.agent", answer);
  // The editor asks a provider for its models only once someone wants one.
  void vscode.lm.selectChatModels({ vendor: "copilot" });
};
