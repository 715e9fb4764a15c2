# A command for one joint, in the unit of its operating mode.
string name
float32 cmd
