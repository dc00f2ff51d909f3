from agentgauge.cli.main import main

main()
