"""The one path from what any reader parsed to rates on a regular grid."""
