from condlca.cli import main

raise SystemExit(main())
