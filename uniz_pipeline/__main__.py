from uniz_pipeline.cli import main

main()
